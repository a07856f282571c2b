//! `dpm3d show`

use std::io::Write;
use std::path::PathBuf;

use super::{Outcome, check_pictures, load_model};

/// Describe a model, and draw its filters and deformation costs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d show car -o car.png")]
pub struct Arguments {
    /// A model file, a voc-release5 .mat file or a built-in name
    model: PathBuf,
    /// Write the picture to this file
    #[arg(short, long, value_name = "IMAGE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Outcome {
    check_pictures(&arguments.output, [&arguments.model])?;
    let model = load_model(&arguments.model)?;
    if let Some(path) = &arguments.output {
        dpm3d::data::write_image(path, &dpm3d::draw::draw_model(&model)?)?;
    }
    let mut out = std::io::stdout().lock();
    writeln!(out, "class: {}\nthreshold: {:.2}", model.class, model.threshold)?;
    if let Some(period) = model.azimuth_period {
        writeln!(out, "azimuth period: {period}")?;
    }
    for (key, value) in &model.provenance {
        writeln!(out, "{key}: {value}")?;
    }
    if let Some(dense) = &model.dense {
        writeln!(out, "parts: {}\n\nkey view  azimuth  elevation", dense.parts())?;
        let mut views = dense.key_views().iter().enumerate();
        return Ok(views.try_for_each(|(index, [azimuth, elevation])| {
            writeln!(out, "{index:>8}  {azimuth:>7.1}  {elevation:>9.1}")
        })?);
    }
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
