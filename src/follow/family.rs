//! Finding the files that a log has been rotated into.

use crate::input::{base_name, unpacked_name};
use crate::time::Time;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Device and inode. They tell open files apart, but not a file from an earlier one.
pub type FileId = (u64, u64);

pub fn file_id(metadata: &Metadata) -> FileId {
    (metadata.dev(), metadata.ino())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub path: PathBuf,
    /// The log that it is or was rotated from.
    pub log: PathBuf,
    pub id: FileId,
    pub is_live: bool,
}

/// The file that `path` leads to, if it is a symlink.
pub fn link_target(path: &Path) -> Option<PathBuf> {
    path.is_symlink().then(|| fs::canonicalize(path).ok()).flatten()
}

/// The log that `path` would have been rotated from.
pub fn rotated_from(path: &Path) -> PathBuf {
    path.with_file_name(base_name(&name(path)))
}

/// Where an open file is now.
pub fn present_path(file: &File) -> Option<PathBuf> {
    fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()
}

/// The name of the log at `path` in each folder that may be logrotate's `olddir`: those within its
/// own, and those that `open` files were moved to.
pub fn in_other_folders<'a>(path: &Path, open: impl Iterator<Item = &'a File>) -> BTreeSet<PathBuf> {
    let own = path.parent().unwrap_or(Path::new("/"));
    let within = fs::read_dir(own).into_iter().flatten().flatten().map(|entry| entry.path());
    let moved = open.filter_map(present_path);
    let folders = within.filter(|entry| entry.is_dir()).chain(moved.filter_map(|file| Some(file.parent()?.into())));
    let others = folders.filter(|folder| folder != own);
    others.map(|folder| folder.join(path.file_name().unwrap_or_default())).collect()
}

/// The rotated files of the log at `path` that were modified at or after `since`, oldest first, and
/// then the live one. `targets` are files that it has been a symlink to, or its name in an `olddir`.
pub fn members(path: &Path, targets: &[PathBuf], since: Time) -> Vec<Member> {
    let live = fs::metadata(path).ok().map(|metadata| Member {
        path: path.into(),
        log: path.into(),
        id: file_id(&metadata),
        is_live: true,
    });
    let mut rotated = Vec::new();
    for base in [path.to_owned()].into_iter().chain(targets.iter().map(|target| rotated_from(target))) {
        let folder = fs::read_dir(base.parent().unwrap_or(Path::new("/"))).into_iter().flatten().flatten();
        let (names, base_text): (Vec<_>, _) = (folder.map(|entry| name(&entry.path())).collect(), name(&base));
        for sibling in names.iter().filter(|name| base_name(name) == base_text || unpacked_name(name) == base_text) {
            // A packed file beside its plain twin is still being written.
            let plain = unpacked_name(sibling);
            let is_unfinished = plain != sibling && plain != base_text && names.iter().any(|name| name == plain);
            let (log, path) = (path.into(), base.with_file_name(sibling));
            let metadata = fs::metadata(&path).ok().filter(|metadata| metadata.is_file() && metadata.mtime() >= since);
            rotated.extend(metadata.filter(|_| !is_unfinished).map(|metadata| Member {
                path,
                log,
                id: file_id(&metadata),
                is_live: false,
            }));
        }
    }
    rotated.sort_by_cached_key(|member| age(&name(&member.path)));
    let mut members: Vec<Member> = Vec::new();
    for member in rotated {
        if !members.iter().chain(&live).any(|other| other.id == member.id) {
            members.push(member);
        }
    }
    members.extend(live);
    members
}

/// Sorts `.2` before `.1`, and dates in their order. Compressing a file can change its modification time.
fn age(name: &str) -> (Reverse<u16>, String) {
    let name = unpacked_name(name);
    let number = name.rsplit('.').take(2).find_map(|part| part.parse().ok());
    (Reverse(number.unwrap_or(0)), name.to_owned())
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
