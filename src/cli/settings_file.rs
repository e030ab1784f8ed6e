//! The settings file. Its values become the defaults of the arguments with the same names, so each
//! setting is declared once, and flags and variables win over it.

use anyhow::{Context, Result, bail, ensure};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command};
use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{ErrorKind, Read};
use std::path::PathBuf;
use toml::Value;

const DEFAULT_PATH: &str = "/etc/leasedex/leasedex.toml";

pub fn with_defaults(mut command: Command, arguments: &[OsString]) -> Result<Command> {
    let named = named_path(arguments);
    let path = named.clone().unwrap_or(DEFAULT_PATH.into());
    let mut text = String::new();
    let decoded = |file| encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    match std::fs::File::open(&path).and_then(|file| decoded(file).read_to_string(&mut text)) {
        Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => return Ok(command),
        result => result.with_context(|| format!("cannot read the settings file {}", path.display()))?,
    };
    // The library's full message quotes the line, which may hold a password.
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        anyhow::anyhow!("{}:{line}: this is not TOML: {}", path.display(), error.message())
    })?;
    let mut seen = HashSet::new();
    for (key, value) in table {
        let name = key.replace('_', "-");
        ensure!(seen.insert(name.clone()), "{}: `{name}` is set twice, with `-` and with `_`", path.display());
        let Some(setting) = settings(&command).find(|&setting| name_of(setting) == name).cloned() else {
            let mut known: Vec<String> = settings(&command).map(name_of).collect();
            known.sort();
            known.dedup();
            bail!("{}: unknown key `{}`. The keys are {}", path.display(), key.escape_debug(), known.join(", "));
        };
        let values = checked(&setting, value).with_context(|| format!("{}: `{key}`", path.display()))?;
        command = set_default(command, &name, &values);
    }
    Ok(command)
}

/// The file that `--config` or its variable names.
fn named_path(arguments: &[OsString]) -> Option<PathBuf> {
    let options: Vec<_> = arguments.iter().take_while(|argument| *argument != "--").collect();
    let flagged = options.iter().enumerate().rev().find_map(|(index, argument)| match argument.to_str()? {
        "--config" => options.get(index + 1).map(PathBuf::from),
        other => other.strip_prefix("--config=").map(PathBuf::from),
    });
    flagged.or_else(|| std::env::var_os("LEASEDEX_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from))
}

fn settings(command: &Command) -> impl Iterator<Item = &Arg> {
    let all = command.get_arguments().chain(command.get_subcommands().flat_map(Command::get_arguments));
    all.filter(|argument| argument.get_env().is_some() && argument.get_id() != "config")
}

fn name_of(setting: &Arg) -> String {
    setting.get_id().as_str().replace('_', "-")
}

/// The value as it would be typed, once the setting's own parser has accepted it.
fn checked(setting: &Arg, value: Value) -> Result<Vec<String>> {
    let text = |value| match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Boolean(flag) => Ok(flag.to_string()),
        Value::Table(_) if setting.get_id() == "pattern" => Ok(value.to_string()),
        _ => bail!("write a string, a whole number, or true or false"),
    };
    let values = match value {
        Value::Array(items) if matches!(setting.get_action(), clap::ArgAction::Append) => {
            items.into_iter().map(text).collect::<Result<_>>()?
        }
        value => vec![text(value)?],
    };
    let alone = Arg::new("value")
        .value_parser(setting.get_value_parser().clone())
        .value_delimiter(setting.get_value_delimiter());
    for value in &values {
        if let Err(error) = Command::new("").arg(alone.clone()).try_get_matches_from(["", "--", value]) {
            match (std::error::Error::source(&error), error.get(ContextKind::ValidValue)) {
                (Some(cause), _) => bail!("{cause}"),
                (None, Some(ContextValue::Strings(valid))) if !valid.is_empty() => {
                    bail!("write one of {}", valid.join(", "))
                }
                (None, _) => bail!("it needs a value"),
            }
        }
    }
    Ok(values)
}

fn set_default(command: Command, name: &str, values: &[String]) -> Command {
    let set = |argument: Arg| match argument.get_env().is_some() && name_of(&argument) == name {
        true => argument.default_values(values),
        false => argument,
    };
    command.mut_args(set).mut_subcommands(|command| command.mut_args(set))
}

/// A usage error quotes the argument that it did not expect, which may be a URL with a password.
pub fn without_secrets(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if matches!(error.get(kind), Some(ContextValue::String(text)) if text.contains("://")) {
            error.insert(kind, ContextValue::String("(a URL)".into()));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}
