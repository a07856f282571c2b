//! The formats in which `dpm3d detect` prints.

use std::io::{Result, Write};

use crate::data::spreadsheet_text;
use crate::detect::{Detection, ImageDetections};
use serde_json::json;

use super::bop::{self, BopRows};
use super::ids::Ids;
use super::output;

const COLUMNS: &str = " score      x1      y1      x2      y2 azimuth";
const LEAST_CLASS_WIDTH: usize = 12;
/// Of the table's further columns for poses.
const POSE_WIDTH: usize = 48;
const TRACK_WIDTH: usize = 6;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For people
    Table,
    /// One JSON object for each image
    Jsonl,
    /// One row for each detection, as in a labels.csv
    Csv,
    /// COCO's list of results
    Coco,
    /// The lines of VOC's results files
    Voc,
    /// BOP's CSV of 6-DoF poses
    Bop,
    /// The MOT Challenge's rows, for one video
    Mot,
}

/// What the table and the CSV have columns for.
#[derive(Clone, Copy)]
pub struct Columns {
    pub poses: bool,
    pub tracks: bool,
}

impl Format {
    pub fn has_ids(self) -> bool {
        matches!(self, Self::Coco | Self::Voc | Self::Bop)
    }
}

pub struct Printer<W> {
    out: W,
    format: Format,
    ids: Ids,
    bop: Option<BopRows>,
    columns: Columns,
    printed: usize,
}

impl<W: Write> Printer<W> {
    pub fn start(mut out: W, format: Format, ids: Ids, bop: Option<BopRows>, columns: Columns) -> Result<Self> {
        let [in_table, in_csv] = if columns.tracks { [" track", ",track"] } else { [""; 2] };
        let header = format!("{:<1$} {COLUMNS}{in_table}", "class", class_width(&ids));
        match format {
            Format::Table if columns.poses => {
                writeln!(out, "{header} elevation    roll         x         y         z  image")?
            }
            Format::Table => writeln!(out, "{header}  image")?,
            Format::Bop => writeln!(out, "{}", bop::HEADER)?,
            Format::Csv => writeln!(out, "image,class,x1,y1,x2,y2,azimuth,elevation,score,frame,time{in_csv}")?,
            Format::Coco => write!(out, "[")?,
            Format::Jsonl | Format::Voc | Format::Mot => {}
        }
        Ok(Self { out, format, ids, bop, columns, printed: 0 })
    }

    /// `input` is the image's or the video's index. A live source's reader gets each line at once.
    pub fn print(&mut self, line: &ImageDetections, input: usize) -> Result<()> {
        self.write(line, input)?;
        self.out.flush()
    }

    fn write(&mut self, line: &ImageDetections, input: usize) -> Result<()> {
        if let Some(bop) = &mut self.bop {
            return bop.print(&mut self.out, line);
        }
        let (width, more) = (class_width(&self.ids), if self.columns.poses { POSE_WIDTH } else { 0 });
        let track_width = if self.columns.tracks { TRACK_WIDTH } else { 0 };
        match self.format {
            Format::Jsonl => return output::json_line(&mut self.out, line),
            Format::Table if line.detections.is_empty() => writeln!(
                self.out,
                "{:<2$}  {}",
                "(nothing)",
                title(line),
                width + 1 + COLUMNS.len() + track_width + more
            )?,
            Format::Csv if line.detections.is_empty() => self.row(line, None)?,
            _ => {}
        }
        for detection @ Detection { class, score, .. } in &line.detections {
            let [x1, y1, x2, y2] = detection.bounding_box.into();
            match self.format {
                Format::Csv => self.row(line, Some(detection))?,
                Format::Coco => self.result(line, detection)?,
                Format::Mot => {
                    let frame = 1 + line.frame.map_or(input as u64, u64::from);
                    let id = detection.track.map_or("-1".into(), |id| id.to_string());
                    let edges = format!("{:.2},{:.2},{:.2},{:.2}", x1 + 1.0, y1 + 1.0, x2 - x1, y2 - y1);
                    let [x, y, z] = detection.pose.map_or([-1.0; 3], |pose| pose.translation.map(|own| own as f32));
                    writeln!(self.out, "{frame},{id},{edges},{score},{x},{y},{z}")?;
                }
                Format::Voc => {
                    let class = if self.ids.classes.len() > 1 { format!(" {class}") } else { String::new() };
                    writeln!(
                        self.out,
                        "{} {score} {:.2} {:.2} {x2:.2} {y2:.2}{class}",
                        self.ids.name(line),
                        x1 + 1.0,
                        y1 + 1.0
                    )?;
                }
                Format::Table | Format::Jsonl | Format::Bop => {
                    let azimuth = detection.azimuth.map_or("-".into(), |azimuth| format!("{azimuth:.0}"));
                    let edges = format!("{x1:>7.1} {y1:>7.1} {x2:>7.1} {y2:>7.1}");
                    writeln!(
                        self.out,
                        "{class:<width$} {score:>6.2} {edges} {azimuth:>7}{:>track_width$}{:more$}  {}",
                        detection.track.map(|id| id.to_string()).unwrap_or_default(),
                        pose_columns(detection),
                        title(line)
                    )?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.format == Format::Coco { writeln!(self.out, "\n]") } else { Ok(()) }
    }

    fn row(&mut self, line: &ImageDetections, detection: Option<&Detection>) -> Result<()> {
        let numbers = detection.map_or([None; 7], |found| {
            let [x1, y1, x2, y2] = <[f32; 4]>::from(found.bounding_box).map(Some);
            [x1, y1, x2, y2, found.azimuth, found.elevation, Some(found.score)]
        });
        let names = [line.image.as_str(), detection.map_or("", |found| &found.class)].map(spreadsheet_text);
        let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        let track = Vec::from_iter(self.columns.tracks.then(|| detection.and_then(|found| found.track)));
        table.serialize((names, numbers, line.frame, line.time, track))?;
        self.out.write_all(&table.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }

    /// An image or class that the labels lack is left out, since pycocotools would refuse the whole list.
    fn result(&mut self, line: &ImageDetections, detection: &Detection) -> Result<()> {
        let class = &detection.class;
        let Some((image_id, category_id)) = self.ids.coco(line, class) else { return Ok(()) };
        let found = detection.bounding_box;
        let mut result = json!({
            "image_id": image_id, "category_id": category_id, "bbox": [found.x1, found.y1, found.width(), found.height()],
            "score": detection.score, "file_name": line.image, "category": class,
        });
        (result["azimuth"], result["elevation"]) = (detection.azimuth.into(), detection.elevation.into());
        detection.track.into_iter().for_each(|id| result["track_id"] = id.into());
        self.printed += 1;
        write!(self.out, "{}\n{result}", if self.printed > 1 { "," } else { "" })
    }
}

fn class_width(ids: &Ids) -> usize {
    ids.classes.iter().map(|class| class.chars().count()).fold(LEAST_CLASS_WIDTH, usize::max)
}

/// The translation has four digits, in any units.
fn pose_columns(detection: &Detection) -> String {
    let Detection { elevation: Some(elevation), roll: Some(roll), pose: Some(pose), .. } = detection else {
        return String::new();
    };
    let largest = pose.translation.iter().fold(0.0, |most, own| own.abs().max(most));
    let ([x, y, z], digits) = (pose.translation, (4.0 - largest.log10()).clamp(0.0, 6.0) as usize);
    let [elevation, roll] = [elevation, roll].map(|angle| angle.round() as i32);
    format!(" {elevation:>9} {roll:>7} {x:>9.digits$} {y:>9.digits$} {z:>9.digits$}")
}

fn title(line: &ImageDetections) -> String {
    let both = line.frame.zip(line.time);
    both.map_or(line.image.clone(), |(frame, time)| format!("{} frame {frame} at {time:.3} s", line.image))
}
