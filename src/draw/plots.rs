//! Plots of an evaluation.

use std::ops::Range;

use image::RgbImage;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::canvas::{FONT, colour, paint_new};
use crate::Result;
use crate::eval::{Evaluation, VIEW_BINS, ViewpointScores};

const SIZE: [u32; 2] = [720, 560];

/// Each plot with its name: `precision-recall`, `recall-overlap` and, with viewpoints, `confusion`, `azimuth-error`
/// and `avp`.
pub fn draw_plots(evaluation: &Evaluation) -> Result<Vec<(&'static str, RgbImage)>> {
    let class = &evaluation.class;
    let title = format!("{class}: AP {:.1}", evaluation.ap);
    let precision = lines(&title, ["recall (%)", "precision (%)"], 0.0..100.0, &[(None, &evaluation.curve)])?;
    let (title, series) = (format!("{class}: recall at 90% precision"), &evaluation.recall_at_90_precision);
    let overlap = lines(&title, ["required IoU", "recall (%)"], 0.5..0.95, &[(None, series)])?;
    let mut plots = vec![("precision-recall", precision), ("recall-overlap", overlap)];
    if let Some(scores) = &evaluation.viewpoint {
        plots.push(("confusion", confusion(class, scores)?));

        let share = |count: usize| 100.0 * count as f64 / scores.errors.len() as f64;
        let series: Vec<[f64; 2]> = scores.errors.iter().zip(1..).map(|(&e, count)| [e.into(), share(count)]).collect();
        let title = format!("{class}: median azimuth error {:.1}°", scores.median_error);
        let axes = ["azimuth error (degrees)", "found objects within it (%)"];
        plots.push(("azimuth-error", lines(&title, axes, 0.0..180.0, &[(None, &series)])?));

        let curves = scores.avp_curves.iter().zip(scores.avp.values());
        let series: Vec<_> =
            curves.map(|((bins, c), avp)| (Some(format!("{bins} bins: {avp:.1}")), c.as_slice())).collect();
        let title = format!("{class}: average viewpoint precision");
        plots.push(("avp", lines(&title, ["recall (%)", "right in box and bin (%)"], 0.0..100.0, &series)?));
    }
    Ok(plots)
}

/// Percentages over `range`, with a legend for the series that have names.
fn lines(
    title: &str,
    axes: [&str; 2],
    range: Range<f64>,
    series: &[(Option<String>, &[[f64; 2]])],
) -> Result<RgbImage> {
    paint_new(SIZE, |canvas| {
        let mut builder = ChartBuilder::on(canvas);
        builder.caption(title, (FONT, 24)).margin(20).x_label_area_size(48).y_label_area_size(64);
        let mut chart = builder.build_cartesian_2d(range, 0.0..101.0)?;
        chart.configure_mesh().max_light_lines(0).x_desc(axes[0]).y_desc(axes[1]).label_style((FONT, 16)).draw()?;
        for ((name, points), index) in series.iter().zip(0..) {
            let style = colour(index).stroke_width(2);
            let line = chart.draw_series(LineSeries::new(points.iter().map(|&point| point.into()), style))?;
            if let Some(name) = name {
                line.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
            }
        }
        if series.iter().any(|(name, _)| name.is_some()) {
            let mut legend = chart.configure_series_labels();
            legend.position(SeriesLabelPosition::LowerLeft).label_font((FONT, 16)).background_style(WHITE).draw()?;
        }
        Ok(())
    })
}

fn confusion(class: &str, scores: &ViewpointScores) -> Result<RgbImage> {
    const SIDE: i32 = 56;
    const CORNER: i32 = 100;
    let side = (CORNER + SIDE * VIEW_BINS as i32 + 30) as u32;
    paint_new([side, side], |canvas| {
        let text = |text: &str, size: i32, colour: &RGBColor, at: (i32, i32)| {
            let style = (FONT, size).into_font().color(colour).pos(Pos::new(HPos::Center, VPos::Center));
            canvas.draw_text(text, &style, at)
        };
        text(&format!("{class}: MPPE {:.1}", scores.mppe), 24, &BLACK, (side as i32 / 2, 24))?;
        text("rows: true azimuth; columns: told azimuth", 16, &BLACK, (side as i32 / 2, 54))?;
        let middle = |bin: i32| CORNER + bin * SIDE + SIDE / 2;
        for (counts, row) in scores.confusion.iter().zip(0..) {
            let degrees = format!("{}°", row * 360 / VIEW_BINS as i32);
            text(&degrees, 16, &BLACK, (CORNER - 30, middle(row)))?;
            text(&degrees, 16, &BLACK, (middle(row), CORNER - 14))?;
            for (&count, column) in counts.iter().zip(0..) {
                let share = f64::from(count) / f64::from(counts.iter().sum::<u32>().max(1));
                let (x, y) = (CORNER + column * SIDE, CORNER + row * SIDE);
                let fill = HSLColor(0.58, 0.7, 0.96 - 0.66 * share).filled();
                canvas.draw(&Rectangle::new([(x, y), (x + SIDE - 1, y + SIDE - 1)], fill))?;
                text(&count.to_string(), 16, if share > 0.5 { &WHITE } else { &BLACK }, (middle(column), middle(row)))?;
            }
        }
        Ok(())
    })
}
