//! The numbers by which BOP names objects, scenes and images.

use std::path::Path;

/// The number that BOP's formats give an object, a scene or an image: the last one in its name.
pub fn bop_number(name: &str) -> Option<u64> {
    name.rsplit(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// The class of the objects with this number in a BOP folder: `obj_000005`, as their mesh is called.
pub fn bop_class(number: u64) -> String {
    format!("obj_{number:06}")
}

/// Those of the scene and the image in `SCENE/rgb/IMAGE.png`.
pub fn bop_ids(image: &Path) -> [Option<u64>; 2] {
    let folder = crate::files::folder_of(image);
    // A relative path may not name the scene.
    let whole = folder.canonicalize().ok().filter(|_| folder.parent().and_then(Path::file_name).is_none());
    let scene = whole
        .as_deref()
        .unwrap_or(folder)
        .parent()
        .and_then(Path::file_name)
        .and_then(|name| name.to_str()?.parse().ok());
    [scene, image.file_stem().and_then(|stem| bop_number(&stem.to_string_lossy()))]
}
