//! Compiles in every playbook under playbooks/, each as `builtin:` and its file's name, and the symptoms.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=playbooks");
    let mut files = vec![];
    collect(Path::new("playbooks"), &mut files)?;
    files.sort();
    let (symptoms, files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(_, path)| path.starts_with("playbooks/symptoms"));
    let mut table = String::from("&[\n");
    for (_, path) in &symptoms {
        writeln!(table, "({path:?}, {:?}),", fs::read_to_string(path)?)?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("symptoms.rs"), table + "]\n")?;
    let mut table = String::from("&[\n");
    for (index, (name, path)) in files.iter().enumerate() {
        if files[..index].last().is_some_and(|(previous, _)| previous == name) {
            return Err(format!("two playbooks would be builtin:{name}").into());
        }
        let (text, path) = (fs::read_to_string(path)?, path.strip_prefix("playbooks")?);
        writeln!(table, "Builtin {{ name: {name:?}, path: {path:?}, text: {text:?} }},")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("builtins.rs"), table + "]\n")?)
}

fn collect(directory: &Path, files: &mut Vec<(String, PathBuf)>) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, files)?;
        } else if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".yaml")) {
            files.push((name.to_owned(), path));
        }
    }
    Ok(())
}
