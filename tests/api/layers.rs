//! Modules import only from the layers below them, as docs/architecture.md lists them.

use std::collections::HashMap;
use std::path::Path;

/// For a module, its children from the lowest layer up. Those in one layer do not import each other.
const LAYERS: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "error",
            "files geometry",
            "pixels",
            "outputs gpu model",
            "data features network solver",
            "dpm",
            "engine",
            "dense render hog rigid",
            "detect",
            "eval matching synthesis track",
            "draw train",
            "jobs",
            "cli",
        ],
    ),
    (
        "train",
        &[
            "event settings",
            "scenes mixture",
            "plan",
            "cad",
            "mining",
            "finish checkpoint",
            "rigid",
            "trainer check benchmark dense",
            "classes verifier",
        ],
    ),
    ("train/scenes", &["clutter", "scene", "sizing", "turned"]),
    ("train/mining", &["box_sample boxes loss pyramids", "examples", "miner warm_start"]),
    ("data/mesh", &["axes paint pieces", "faces simplify surface", "gltf obj off ply symmetry", "formats"]),
];

/// Every path of two or more names in a file's code, with a group at its end unfolded.
fn paths(file: &Path) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(file).unwrap();
    let code: String = text.lines().map(|line| format!("{} ", line.split("//").next().unwrap())).collect();
    let (mut unfolded, mut rest) = (String::new(), code.as_str());
    while let Some((before, group)) = rest.split_once("::{") {
        let (items, after) = group.split_once('}').unwrap();
        let stem = before.rsplit(' ').next().unwrap();
        unfolded += before;
        unfolded.extend(items.split(',').map(|item| format!(" {stem}::{}", item.trim())));
        rest = after;
    }
    unfolded += rest;
    let words = unfolded.split(|letter: char| !(letter.is_alphanumeric() || "_:".contains(letter)));
    words.filter(|word| word.contains("::")).map(|word| word.split("::").map(String::from).collect()).collect()
}

#[test]
fn no_module_imports_from_its_own_layer_or_one_above() {
    let mut imports = 0;
    for (parent, layers) in LAYERS {
        let (folder, depth) = (Path::new("src").join(parent), Path::new(parent).iter().count());
        let layer_of = |child: &str| layers.iter().position(|names| names.split(' ').any(|name| name == child));
        let front = paths(&folder.join(if depth == 0 { "lib.rs" } else { "mod.rs" }));
        let homes: HashMap<&String, &String> = front
            .iter()
            .filter(|path| layer_of(&path[0]).is_some())
            .map(|path| (&path[path.len() - 1], &path[0]))
            .collect();
        for file in walkdir::WalkDir::new(&folder)
            .into_iter()
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| path.is_file())
        {
            let stem = file.strip_prefix("src").unwrap().with_extension("");
            let module: Vec<String> = stem
                .iter()
                .map(|name| name.display().to_string())
                .filter(|name| !["mod", "lib", "main"].contains(&name.as_str()))
                .collect();
            let Some(own) = module.get(depth) else { continue };
            let own_layer = layer_of(own).unwrap_or_else(|| panic!("{} is in no layer", file.display()));
            for path in paths(&file) {
                let whole = match path.iter().take_while(|name| *name == "super").count() {
                    0 if path[0] == "crate" => path[1..].to_vec(),
                    0 => continue,
                    ups => [&module[..module.len() - ups], &path[ups..]].concat(),
                };
                let Some(name) = whole.get(depth).filter(|_| whole[..depth] == module[..depth]) else { continue };
                let other = homes.get(name).copied().unwrap_or(name);
                imports += 1;
                assert!(
                    other == own || layer_of(other).is_none_or(|layer| layer < own_layer),
                    "{} imports {}",
                    file.display(),
                    whole.join("::")
                );
            }
        }
    }
    assert!(imports > 500);
}
