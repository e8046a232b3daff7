//! From the text that `probe.sh` prints to a snapshot.

use std::collections::HashMap;

use super::{Output, Snapshot};

pub fn decode(text: &str, mark: &str, snapshot: &mut Snapshot) -> Result<(), String> {
    let mut sections = text.split(&format!("{mark} ")).skip(1).collect::<Vec<_>>().into_iter();
    let mut batch = PathBatch::default();
    while let Some(section) = sections.next() {
        let (header, body) = section.split_once('\n').unwrap_or((section, ""));
        match header.split_once(' ').unwrap_or((header, "")) {
            ("begin", _) => {}
            ("end", _) => return Ok(()),
            ("paths", _) => batch = PathBatch::new(body, snapshot),
            ("modes", _) => batch.modes(body, snapshot),
            ("contents", _) => batch.contents(body, snapshot),
            ("links", _) => batch.links(body, snapshot),
            ("output", key) => {
                let status = sections.next().and_then(|next| next.strip_prefix("status ")?.lines().next());
                let Some(status) = status.and_then(|status| status.parse().ok()) else { break };
                let text = body.strip_suffix('\n').unwrap_or(body).to_owned();
                snapshot.outputs.insert(key.to_owned(), Output { status, text });
            }
            _ => break,
        }
    }
    Err("the host's answer was cut off".into())
}

fn is_kernel_file(path: &str) -> bool {
    path.starts_with("/proc/") || path.starts_with("/sys/")
}

#[derive(Default)]
struct File {
    is_directory: bool,
    may_write: bool,
    size: Option<usize>,
    text: String,
    error: Option<String>,
}

/// The paths of one `kt_read`, `kt_list` or `kt_links`.
#[derive(Default)]
struct PathBatch<'a> {
    files: HashMap<&'a str, File>,
    /// Patterns may overlap, and then grep prints a file once for each.
    repeats: HashMap<&'a str, usize>,
}

impl<'a> PathBatch<'a> {
    fn new(body: &'a str, snapshot: &mut Snapshot) -> Self {
        let (mut batch, mut names) = (Self::default(), vec![]);
        for (kind, path) in body.split_terminator('\n').filter_map(|line| line.split_once(' ')) {
            match kind {
                "x" => drop(snapshot.unreadable.insert(path.into(), "Permission denied".into())),
                "d" | "w" | "r" => {
                    if !snapshot.files.contains_key(path) {
                        names.push(path);
                    }
                    let file = File { is_directory: kind == "d", may_write: kind == "w", ..File::default() };
                    if batch.files.insert(path, file).is_some() {
                        *batch.repeats.entry(path).or_insert(1) += 1;
                    }
                }
                _ => {}
            }
        }
        snapshot.names.extend(names);
        batch
    }

    fn modes(&mut self, body: &str, snapshot: &mut Snapshot) {
        let (mut read_only, mut refused) = (vec![], vec![]);
        for line in body.split_terminator('\n') {
            let mut fields = line.splitn(3, ':');
            let (Some(mode), Some(size), Some(path)) = (fields.next(), fields.next(), fields.next()) else {
                continue;
            };
            let Some(file) = self.files.get_mut(path).filter(|file| !file.is_directory) else { continue };
            file.size = size.parse().ok();
            let lacks = |bits| u32::from_str_radix(mode, 8).is_ok_and(|mode| mode & bits == 0);
            if lacks(0o004) && !is_kernel_file(path) {
                snapshot.private.insert(path.into());
            }
            if lacks(0o222) {
                read_only.push(path);
            } else if !file.may_write {
                refused.push(path);
            }
        }
        snapshot.read_only.extend(read_only);
        snapshot.refused.extend(refused);
    }

    fn contents(&mut self, body: &str, snapshot: &mut Snapshot) {
        for line in body.split_terminator('\n') {
            if let Some(complaint) = line.strip_prefix("grep: ") {
                if let Some((file, why)) = self.split(complaint) {
                    file.error = Some(why.trim().into());
                }
            } else if let Some((file, text)) = self.split(line) {
                file.text.push_str(text);
                file.text.push('\n');
            }
        }
        snapshot.names.retain(|path| self.files.get(path).is_none_or(|file| file.is_directory));
        let mut texts = vec![];
        for (path, mut file) in self.files.drain().filter(|(_, file)| !file.is_directory) {
            if let Some(times) = self.repeats.get(path) {
                let lines = file.text.split_inclusive('\n');
                file.text = lines.clone().take(lines.count() / times).collect();
            }
            match file.finish(path) {
                Ok(text) => texts.push((path, text)),
                Err(why) => drop(snapshot.unreadable.insert(path.into(), why)),
            }
        }
        snapshot.files.extend(texts);
    }

    fn links(&self, body: &str, snapshot: &mut Snapshot) {
        for (left, target) in body.split_terminator('\n').filter_map(|line| line.split_once(" -> ")) {
            let path = left.find(" /").map(|at| &left[at + 1..]);
            if let Some(path) = path.filter(|path| self.files.contains_key(path)) {
                snapshot.links.insert(path.into(), target.into());
            }
        }
    }

    /// Splits `PATH:REST`. Paths hold colons too (PCI addresses), so only a listed one counts.
    fn split<'l>(&mut self, line: &'l str) -> Option<(&mut File, &'l str)> {
        let is_file = |at: &usize| self.files.get(&line[..*at]).is_some_and(|file| !file.is_directory);
        let at = line.match_indices(':').map(|(at, _)| at).find(is_file)?;
        Some((self.files.get_mut(&line[..at])?, &line[at + 1..]))
    }
}

impl File {
    fn finish(mut self, path: &str) -> Result<String, String> {
        if let Some(why) = self.error {
            return Err(why);
        }
        // The kernel's files have no true size. For others it tells whether grep added the last newline.
        if !is_kernel_file(path) {
            let length = crate::script::shell::bytes::from_text(&self.text).len();
            match self.size {
                Some(size) if size == length => {}
                Some(size) if size + 1 == length => drop(self.text.pop()),
                _ => return Err("it is not text, or it changed while it was read".into()),
            }
        }
        Ok(self.text)
    }
}
