//! Working out from their content which files hold the rest of a log.

use super::Options;
use super::cursor::{Cursor, Mark};
use super::family::{self, FileId, Member};
use super::tracked::Likeness;
use crate::input::shown_name;
use crate::time::Time;
use std::path::{Path, PathBuf};

pub struct Search {
    /// Oldest first.
    members: Vec<Member>,
    /// The members that were not open before.
    opened: Vec<Cursor>,
    /// For each mark, whether one of those answers to it.
    pub is_found: Vec<bool>,
    /// Whether one of those is a rotated file that answers to no mark.
    pub has_unread_archive: bool,
    /// Why a member could not be opened.
    pub unreadable: Option<String>,
}

impl Search {
    /// Gives `None` while a rotation is under way: reading on then could skip a file.
    pub fn of(path: &Path, marks: &[Mark], since: Time, open: &[Cursor], options: &Options) -> Option<Search> {
        let targets = marks.iter().filter_map(|mark| mark.target.as_ref().map(PathBuf::from));
        let list_namesakes = || -> Vec<(Vec<Member>, PathBuf)> {
            let namesakes = family::in_other_folders(path, open.iter().map(Cursor::file));
            namesakes.into_iter().map(|namesake| (family::members(&namesake, &[], since), namesake)).collect()
        };
        let namesakes = list_namesakes();
        let old_folders = namesakes.iter().filter(|(members, _)| is_olddir(members, marks, options));
        let targets: Vec<PathBuf> =
            targets.chain(family::link_target(path)).chain(old_folders.map(|(_, path)| path.clone())).collect();
        let members = family::members(path, &targets, since);
        let (mut opened, mut is_found) = (Vec::new(), vec![false; marks.len()]);
        let (mut has_unread_archive, mut unreadable) = (false, None);
        let is_open = |id| open.iter().any(|cursor| cursor.id == id && cursor.has_content());
        for member in members.iter().filter(|member| !is_open(member.id)) {
            match Cursor::open(member, marks, options) {
                Ok((cursor, _)) if cursor.id != member.id => return None,
                Ok((cursor, likeness)) => {
                    let answers = || likeness.iter().map(|likeness| *likeness != Likeness::Other);
                    is_found.iter_mut().zip(answers()).for_each(|(is_found, answers)| *is_found |= answers);
                    has_unread_archive |= !member.is_live && cursor.has_content() && !answers().any(|answers| answers);
                    opened.push(cursor);
                }
                Err(error) => unreadable = Some(format!("cannot read {}: {error}", shown_name(&member.path))),
            }
        }
        let is_settled = members == family::members(path, &targets, since) && namesakes == list_namesakes();
        is_settled.then_some(Search { members, opened, is_found, has_unread_archive, unreadable })
    }

    pub fn live(&self) -> Option<FileId> {
        self.members.last().filter(|last| last.is_live).map(|live| live.id)
    }

    /// Where a file stands in the family, unless it was deleted or moved away.
    pub fn index_of(&self, id: FileId) -> Option<usize> {
        self.members.iter().position(|member| member.id == id)
    }

    /// Puts each file that was opened among `cursors`, ahead of the members that came after it.
    pub fn add_to(mut self, cursors: &mut Vec<Cursor>) {
        // An empty file was opened anew. One that has left the family is kept, since its writer may not know.
        cursors.retain(|cursor| cursor.has_content() || self.index_of(cursor.id).is_none());
        for cursor in std::mem::take(&mut self.opened) {
            let later = cursors.iter().position(|other| self.index_of(other.id) > self.index_of(cursor.id));
            cursors.insert(later.unwrap_or(cursors.len()), cursor);
        }
    }
}

/// Another machine's log may have the same name, so a folder must hold a file that was being read.
/// While the log has only been seen empty, it is enough that the folder has no live file of its own.
fn is_olddir(members: &[Member], marks: &[Mark], options: &Options) -> bool {
    if !marks.is_empty() && marks.iter().all(|mark| mark.print.end.0 == 0) {
        return members.iter().all(|member| !member.is_live);
    }
    let was_read = |member: &Member| {
        Cursor::open(member, marks, options).is_ok_and(|(_, likeness)| likeness.iter().any(|&it| it != Likeness::Other))
    };
    members.iter().filter(|member| !member.is_live).any(was_read)
}
