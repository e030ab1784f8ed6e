//! No files in `src/` import each other in a circle.
//!
//! A file imports another if one of its `use` trees or paths names an item that the other defines.
//! Re-exports are followed, so nothing imports a parent that only declares and re-exports. A method
//! call has no path, and is not seen.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};

/// The segments of a path such as `super::limits::LEASES`.
type Segments = Vec<String>;
/// For each file, the files that it imports, each with a path that does so.
type Imports = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Default)]
struct Module {
    file: String,
    /// The name that each `use` brings in, and what it stands for.
    uses: Vec<(String, Segments)>,
    /// Those written out in the code.
    paths: Vec<Segments>,
    /// A function may share its name with a child module.
    functions: BTreeSet<String>,
}

enum Target {
    Module(Segments),
    /// With the file that defines it.
    Item(String),
}

struct Crate<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    /// By their path from the root.
    modules: BTreeMap<Segments, Module>,
}

impl Crate<'_> {
    fn load(&mut self, module: Segments) {
        let stem = module.join("/");
        let files =
            if module.is_empty() { vec!["lib.rs".into()] } else { vec![stem.clone() + ".rs", stem + "/mod.rs"] };
        let (text, file) = files.iter().find_map(|file| Some(((self.read)(file)?, file))).expect("a module's file");
        self.modules.insert(module.clone(), Module { file: file.clone(), ..Module::default() });
        self.scan(&module, text.parse().unwrap(), true);
    }

    /// Doc comments have become string literals by now, so their links are not seen.
    fn scan(&mut self, module: &Segments, code: TokenStream, is_top: bool) {
        let trees = Vec::from_iter(code);
        let mut rest = &trees[..];
        while let [first, after @ ..] = rest {
            let own = self.modules.get_mut(module).unwrap();
            rest = match (first, after) {
                (_, [TokenTree::Group(attribute), ..]) if is(first, "#") && is_for_tests(attribute.stream()) => {
                    let ends_item = |tree: &TokenTree| is(tree, ";") || block(tree).is_some();
                    &after[after.iter().position(ends_item).map_or(after.len(), |end| end + 1)..]
                }
                (_, [TokenTree::Ident(name), body, after @ ..]) if is(first, "mod") => {
                    let (child, file) = ([&module[..], &[name.to_string()]].concat(), own.file.clone());
                    if let Some(code) = block(body) {
                        self.modules.insert(child.clone(), Module { file, ..Module::default() });
                        self.scan(&child, code, true);
                    } else {
                        self.load(child);
                    }
                    after
                }
                // `use<..>` is a bound.
                (_, [next, ..]) if is(first, "use") && !is(next, "<") => {
                    let end = after.iter().position(|tree| is(tree, ";")).unwrap();
                    flatten_use(Vec::new(), &after[..end], &mut own.uses);
                    &after[end..]
                }
                (_, [TokenTree::Ident(name), after @ ..]) if is(first, "fn") && is_top => {
                    own.functions.insert(name.to_string());
                    after
                }
                (TokenTree::Ident(name), mut after) => {
                    let mut path = vec![name.to_string()];
                    while let [TokenTree::Punct(one), two, TokenTree::Ident(name), more @ ..] = after
                        && one.as_char() == ':'
                        && is(two, ":")
                    {
                        path.push(name.to_string());
                        after = more;
                    }
                    own.paths.extend(Some(path).filter(|path| path.len() > 1));
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.scan(module, group.stream(), false);
                    after
                }
                _ => after,
            };
        }
    }

    /// `None` for another crate's path. `wants_module` chooses between a module and a function of one name.
    fn resolve(&self, from: &[String], path: &[String], wants_module: bool) -> Option<Target> {
        let mut module = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let (own, wants_module) = (&self.modules[&module], wants_module || index + 1 < path.len());
            let child = [&module[..], std::slice::from_ref(name)].concat();
            let used = own.uses.iter().find(|(alias, path)| alias == name && !(wants_module && path[0] == *name));
            let is_function = !wants_module && (used.is_some() || own.functions.contains(name));
            let target = match (name.as_str(), used) {
                ("crate", _) => Target::Module(Vec::new()),
                ("super", _) => Target::Module(module[..module.len() - 1].to_vec()),
                ("self", _) => continue,
                ("*", _) => panic!("a glob of {} hides what is imported. Name the items", own.file),
                _ if self.modules.contains_key(&child) && !is_function => Target::Module(child),
                (_, Some((_, path))) if path.len() > 1 => self.resolve(&module, path, wants_module)?,
                _ if index == 0 => return None,
                _ => Target::Item(own.file.clone()),
            };
            let Target::Module(inner) = target else { return Some(target) };
            module = inner;
        }
        Some(Target::Module(module))
    }

    fn imports(&self) -> Imports {
        let mut imports = Imports::new();
        for (name, module) in &self.modules {
            let imported = imports.entry(module.file.clone()).or_default();
            for path in module.uses.iter().map(|(_, path)| path).chain(&module.paths) {
                if let Some(Target::Item(file)) = self.resolve(name, path, false)
                    && file != module.file
                {
                    imported.entry(file).or_insert_with(|| path.join("::"));
                }
            }
        }
        imports
    }
}

fn is(tree: &TokenTree, text: &str) -> bool {
    match tree {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}

fn block(tree: &TokenTree) -> Option<TokenStream> {
    match tree {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group.stream()),
        _ => None,
    }
}

fn is_for_tests(attribute: TokenStream) -> bool {
    attribute.to_string().replace(' ', "") == "cfg(test)"
}

/// Adds each leaf of a tree such as `a::{self, b::C as D}`.
fn flatten_use(mut path: Segments, tree: &[TokenTree], uses: &mut Vec<(String, Segments)>) {
    let mut alias = None;
    for part in tree.iter().filter(|part| !is(part, ":")) {
        if let Some(branches) = block(part) {
            for branch in Vec::from_iter(branches).split(|part| is(part, ",")).filter(|branch| !branch.is_empty()) {
                flatten_use(path.clone(), branch, uses);
            }
            return;
        } else if is(part, "as") {
            alias = tree.last().map(TokenTree::to_string);
            break;
        }
        path.push(part.to_string());
    }
    let name = alias.or_else(|| path.iter().rfind(|name| *name != "self").cloned());
    uses.push((name.unwrap(), path));
}

fn reached_from<'a>(start: &'a String, imports: &'a Imports) -> BTreeSet<&'a String> {
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(file) = waiting.pop() {
        waiting.extend(imports[file].keys().filter(|&next| reached.insert(next)));
    }
    reached
}

/// Each set of files that all reach each other, as a line for each import within it.
fn circles(read: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
    let mut code = Crate { read, modules: BTreeMap::new() };
    code.load(Vec::new());
    let imports = code.imports();
    let reached: BTreeMap<_, _> = imports.keys().map(|file| (file, reached_from(file, &imports))).collect();
    let circle_of = |file| reached[file].iter().copied().filter(|other| reached[other].contains(file)).collect();
    let circles: BTreeSet<Vec<&String>> = imports.keys().map(circle_of).collect();
    let describe = |circle: &Vec<&String>| {
        let all = circle.iter().flat_map(|&file| imports[file].iter().map(move |import| (file, import)));
        let within = all.filter(|(_, (other, _))| circle.contains(other));
        within.map(|(file, (other, path))| format!("{file} -> {other} ({path})\n")).collect()
    };
    circles.iter().filter(|circle| !circle.is_empty()).map(describe).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = circles(&|file| std::fs::read_to_string(format!("{}/src/{file}", env!("CARGO_MANIFEST_DIR"))).ok());
    assert!(circles.is_empty(), "{} circles of imports:\n\n{}", circles.len(), circles.join("\n"));
}

/// `a/one.rs` has `code`. `b.rs` imports from it, by way of its parent.
fn circles_with(code: &str) -> Vec<String> {
    let files = BTreeMap::from([
        ("lib.rs", "mod a; mod b;"),
        ("a/mod.rs", "mod one; mod two; pub use one::One; pub use two::two; pub struct Parent;"),
        ("a/one.rs", code),
        ("a/two.rs", "pub fn two() {}"),
        ("b.rs", "use crate::a::One; pub struct B;"),
    ]);
    circles(&|file| files.get(file).map(|&text| text.into()))
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    for (code, path) in [
        ("use crate::b::B;", "crate::b::B"),
        ("use crate::{a::two, b::{self, B as Other}};", "crate::b::B"),
        ("use crate::b as other; fn f() { println!(\"{}\", other::B::new()) }", "other::B::new"),
        ("use crate::b::{self}; struct One { field: b::B }", "b::B"),
        ("fn f(_: super::super::b::B) {}", "super::super::b::B"),
        ("#[cfg(test)] mod tests {} mod inner { use crate::b::B; }", "crate::b::B"),
    ] {
        assert_eq!(circles_with(code), [format!("a/one.rs -> b.rs ({path})\nb.rs -> a/one.rs (crate::a::One)\n")]);
    }
    let with_parent = "a/mod.rs -> a/one.rs (one::One)\na/one.rs -> a/mod.rs (super::Parent)\n";
    assert_eq!(circles_with("use super::Parent;"), [with_parent]);
}

#[test]
fn re_exports_tests_and_links_make_no_circle() {
    for code in [
        "use super::two;",
        "#[cfg(test)] mod tests { use super::*; use crate::b::B; }",
        "/// [`crate::b::B`]\nconst NAME: &str = \"crate::b::B\";",
        "use std::b; fn f(_: b::B) {}",
    ] {
        assert_eq!(circles_with(code), [""; 0], "{code}");
    }
}
