//! `dpm3d show`

use std::io::Write;
use std::path::PathBuf;

use super::output::{Failure, Outcome};
use crate::data::same_class;
use crate::jobs::{check_pictures, load_models};
use crate::model::{DenseModel, StarModel};

/// Describe a model, and draw its filters and deformation costs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d show car -o car.png")]
pub struct Arguments {
    /// A model file, a voc-release5 .mat file or a built-in name
    model: PathBuf,
    /// Only this class, of a file with several
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// Write the picture to this file
    #[arg(short, long, value_name = "IMAGE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Outcome {
    check_pictures(&arguments.output, [&arguments.model])?;
    let mut models = load_models(&[arguments.model])?;
    let all = models.iter().map(|model| model.class.as_str()).collect::<Vec<_>>().join(", ");
    models.retain(|model| arguments.class.as_ref().is_none_or(|class| same_class(&model.class, class)));
    match (&models[..], &arguments.output) {
        ([], _) => return Err(Failure::Usage(format!("the model has no such class; it has: {all}"))),
        ([model], Some(path)) => crate::data::write_image(path, &crate::draw::draw_model(model)?)?,
        (_, Some(_)) => {
            return Err(Failure::Usage("the model has several classes; choose one to draw with --class".into()));
        }
        (_, None) => {}
    }
    let out = &mut std::io::stdout().lock();
    for (index, model) in models.iter().enumerate() {
        let gap = if index > 0 { "\n" } else { "" };
        writeln!(out, "{gap}class: {}\nthreshold: {:.2}", model.class, model.threshold)?;
        if let Some(period) = model.symmetry.azimuth_period() {
            writeln!(out, "azimuth period: {period}")?;
        }
        model.provenance.iter().try_for_each(|(key, value)| writeln!(out, "{key}: {value}"))?;
        if let Some(classes) = model.as_star().and_then(StarModel::box_classes) {
            writeln!(out, "classes of its box classifier: {classes}")?;
        }
        if let Some(threshold) = model.verifier_threshold() {
            writeln!(out, "threshold with --verify: {threshold:.2}")?;
        }
        if let Some(pixels) = model.as_star().and_then(|star| star.small_image_pixels) {
            writeln!(out, "extra octave: in images of up to {pixels} pixels, or by --min-size")?;
        }
        model.as_star().map_or(Ok(()), |star| print_components(out, star))?;
        model.mesh_diagonal().map_or(Ok(()), |length| writeln!(out, "mesh diagonal, in its file's units: {length}"))?;
        if let Some(rigid) = model.as_rigid() {
            let ([low, high], roll) = (rigid.elevations(), rigid.roll());
            writeln!(
                out,
                "elevations: {low} to {high}\nroll: {roll}\nsymmetry: {}\ntemplates: {}",
                model.symmetry,
                rigid.templates()
            )?;
        }
        model.as_dense().map_or(Ok(()), |dense| print_key_views(out, dense))?;
    }
    Ok(())
}

fn print_key_views(out: &mut impl Write, model: &DenseModel) -> std::io::Result<()> {
    writeln!(out, "parts: {}\n\nkey view  azimuth  elevation", model.parts())?;
    let mut views = model.key_views().iter().enumerate();
    views.try_for_each(|(index, view)| writeln!(out, "{index:>8}  {:>7.1}  {:>9.1}", view.azimuth, view.elevation))
}

fn print_components(out: &mut impl Write, model: &StarModel) -> std::io::Result<()> {
    writeln!(out, "\ncomponent  root cells  parts  azimuth  elevation  mirror of")?;
    let angle = |angle: Option<f32>| angle.map_or("-".into(), |angle| format!("{angle:.1}"));
    for (index, component) in model.components.iter().enumerate() {
        let [columns, rows] = model.filters[component.root.index].size;
        let (size, parts) = (format!("{columns}x{rows}"), component.parts.len());
        let (azimuth, elevation) = (angle(component.azimuth), angle(component.elevation));
        let twin = component.mirror_of.map_or("-".into(), |twin| twin.to_string());
        writeln!(out, "{index:>9}  {size:>10}  {parts:>5}  {azimuth:>7}  {elevation:>9}  {twin:>9}")?;
    }
    Ok(())
}
