//! `dpm3d match`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::output::{self, Failure, Outcome};
use crate::Detector;
use crate::data::{self, ImagePair};
use crate::jobs::{Host, Matching, check_pictures, each_image, load_model};
use crate::matching::{PairGeometry, Photo};

/// Find the geometry between two photos of one object, even from opposite sides
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d match front.jpg rear.jpg --draw out")]
pub struct Arguments {
    /// Two photos
    #[arg(num_args = 2, value_names = ["A", "B"], required_unless_present = "pairs", conflicts_with = "pairs")]
    photos: Vec<PathBuf>,
    /// JSON Lines with the photos "a" and "b" of each pair, relative to this file
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// A model with 3D parts: a file or a built-in name
    #[arg(long, short, value_name = "M", default_value = Matching::MODEL)]
    model: PathBuf,
    #[command(flatten)]
    job: Matching,
    /// Write each pair, with its parts and epipolar lines, into this folder
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    /// Keep the parts on their anchors, to see what box and viewpoint give alone
    #[arg(long)]
    frozen_parts: bool,
}

#[derive(serde::Serialize)]
struct Line<'a> {
    a: &'a str,
    b: &'a str,
    #[serde(flatten)]
    geometry: &'a PairGeometry,
}

pub fn run(arguments: Arguments, host: &Host) -> Outcome {
    let (folder, pairs) = match (&arguments.pairs, &arguments.photos[..]) {
        (Some(file), _) => (file.parent().unwrap_or(Path::new("")), data::read_pairs(file)?),
        (None, [a, b]) => (Path::new(""), vec![ImagePair { a: a.clone(), b: b.clone() }]),
        (None, _) => return Err(Failure::Usage("give two photos, or --pairs".into())),
    };
    let paths_of = |pair: &ImagePair| [&pair.a, &pair.b].map(|name| folder.join(name));
    let paths: Vec<PathBuf> = pairs.iter().flat_map(paths_of).collect::<BTreeSet<_>>().into_iter().collect();
    let pictures = arguments
        .draw
        .iter()
        .flat_map(|folder| pairs.iter().zip(1..).map(|(pair, number)| folder.join(picture_name(pair, number))));
    let pictures: Vec<PathBuf> = pictures.collect();
    check_pictures(&pictures, paths.iter().chain(&arguments.pairs).chain([&arguments.model]))?;

    let (matcher, mut detector) = arguments.job.matcher(host, load_model(&arguments.model)?)?;
    let mut photos = detect_all(host, &mut detector, &paths)?;
    if arguments.frozen_parts {
        photos.values_mut().for_each(Photo::freeze_parts);
    }

    for (index, pair) in pairs.iter().enumerate() {
        let [a, b] = paths_of(pair);
        let both = photos.get(&a).zip(photos.get(&b));
        let mut geometry = both.map(|(a, b)| matcher.relate(a, b)).unwrap_or_default();
        if both.is_none() {
            geometry.reason = Some("a photo could not be read".into());
        }
        let line = Line { a: &pair.a.to_string_lossy(), b: &pair.b.to_string_lossy(), geometry: &geometry };
        output::json_line(&mut std::io::stdout().lock(), &line)?;
        if let Some((picture, both)) = pictures.get(index).zip(both) {
            let images = [&data::read_image(a)?, &data::read_image(b)?];
            data::write_image(picture, &crate::draw::draw_match(images, both.into(), &geometry)?)?;
        }
    }
    Ok(())
}

/// The number keeps pairs of like names apart.
fn picture_name(pair: &ImagePair, number: usize) -> String {
    let [a, b] = [&pair.a, &pair.b].map(|path| path.file_stem().unwrap_or_default().to_string_lossy());
    format!("{number}-{a}-{b}.match.jpg")
}

/// Unreadable photos are reported and left out.
fn detect_all(host: &Host, detector: &mut Detector, paths: &[PathBuf]) -> crate::Result<BTreeMap<PathBuf, Photo>> {
    let mut photos = BTreeMap::new();
    each_image(host, detector, (paths, &vec![None; paths.len()]), |index, image, detections| -> crate::Result<()> {
        photos.insert(paths[index].clone(), Photo { size: image.dimensions().into(), detections });
        Ok(())
    })?;
    Ok(photos)
}
