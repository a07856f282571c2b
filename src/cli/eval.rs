//! `dpm3d eval`

use std::io::Write;
use std::path::PathBuf;

use super::output::{self, Outcome};
use crate::eval::{self, Evaluation};
use crate::jobs::{Host, Scoring, load_models};

/// Score a model, or saved detections, against labels
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dpm3d eval VOC2007 --model car --plots plots --draw mistakes")]
#[command(group = clap::ArgGroup::new("source").args(["models", "results"]).required(true))]
pub struct Arguments {
    /// A model file, a voc-release5 .mat file or a built-in name; repeat it for several classes
    #[arg(long = "model", short, value_name = "M")]
    models: Vec<PathBuf>,
    /// Print one JSON object for each class
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    job: Scoring,
}

pub fn run(Arguments { models: names, json, job }: Arguments, host: &Host) -> Outcome {
    let scored = job.run(host, if names.is_empty() { Vec::new() } else { load_models(&names)? })?;
    let (out, all) = (&mut std::io::stdout().lock(), &scored.evaluations);
    all.iter().try_for_each(|own| if json { output::json_line(out, own) } else { print(out, own) })?;
    if all.len() > 1 && !json {
        let mean = all.iter().map(|own| own.ap).sum::<f64>() / all.len() as f64;
        writeln!(out, "mean AP (VOC2007) of {} classes: {mean:.1}", all.len())?;
    }
    Ok(job.draw(host, &scored, &names)?)
}

pub fn print(out: &mut impl Write, evaluation: &Evaluation) -> std::io::Result<()> {
    writeln!(out, "{}: {} objects", evaluation.class, evaluation.objects)?;
    let mut row = |name: &str, value: f64| writeln!(out, "  {name:<32}{value:>6.1}");
    row("AP (VOC2007, 11 points)", evaluation.ap)?;
    row("AP (all points)", evaluation.ap_all_points)?;
    row("recall", evaluation.recall)?;
    row("top-1 hit rate", evaluation.top1)?;
    for [overlap, recall] in evaluation.recall_at_90_precision.iter().step_by(4).take(2) {
        row(&format!("recall at 90% precision, IoU {overlap}"), *recall)?;
    }
    if let Some(coco) = &evaluation.coco {
        for (overlaps, ap) in [("0.5 to 0.95", coco.ap), ("0.5", coco.ap50), ("0.75", coco.ap75)] {
            row(&format!("AP (COCO, IoU {overlaps})"), ap)?;
        }
    }
    if let Some(kitti) = &evaluation.kitti {
        for (grade, ap) in [("easy", kitti.easy), ("moderate", kitti.moderate), ("hard", kitti.hard)] {
            row(&format!("AP (KITTI {grade}, IoU {})", kitti.min_overlap), ap)?;
        }
    }
    if let Some(scores) = &evaluation.viewpoint {
        row("MPPE (8 bins)", scores.mppe)?;
        row("median azimuth error (degrees)", scores.median_error)?;
        row("errors under 30 degrees", scores.within_30)?;
        for (bins, avp) in &scores.avp {
            row(&format!("AVP ({bins} bins)"), *avp)?;
        }
    }
    let groups =
        evaluation.pose.iter().flat_map(|scores| [("all", Some(&scores.all)), ("clear", scores.clear.as_ref())]);
    for (group, own) in groups.filter_map(|(group, own)| Some((group, own?))) {
        for (measure, recall) in [("ADD", own.add), ("5 px", own.proj5), ("MSSD", own.mssd), ("MSPD", own.mspd)] {
            row(&format!("poses, {} {group}: {measure}", own.objects), recall)?;
        }
    }
    let eval::Mistakes { localisation, other_classes, background, opposite_views, .. } = &evaluation.mistakes;
    let mut others: Vec<_> = other_classes.iter().collect();
    others.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let commonest: String = others.iter().take(4).map(|(class, count)| format!("  {class} {count}")).collect();
    writeln!(out, "  mistakes among the best {} detections:", evaluation.objects)?;
    writeln!(out, "    {:<30}{localisation:>6}\n    {:<30}{background:>6}", "poor or second box", "background")?;
    writeln!(out, "    {:<30}{:>6}{commonest}", "other classes", other_classes.values().sum::<usize>())?;
    writeln!(out, "    {:<30}{opposite_views:>6}", "opposite view")
}
