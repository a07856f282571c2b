//! `labels.csv`: one row an object, as spreadsheets save it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::{EXPORT_ADVICE, check_elevation, listing, locate, parse_flag, parse_number, placed, stated_size};
use crate::data::image_list::has_extension;
use crate::data::path_index::composed;
use crate::data::{Dataset, LabelledImage, Object};
use crate::geometry::{BoundingBox, wrap_azimuth};
use crate::{Error, Result, files};

const REQUIRED: [&str; 6] = ["image", "class", "x1", "y1", "x2", "y2"];
const OPTIONAL: [&str; 7] = ["azimuth", "elevation", "object", "difficult", "truncated", "crowd", "partly_labelled"];
/// What other programs call the required columns, where the table lacks our names.
const OTHER_NAMES: [&[&str]; 6] = [
    &["filename", "file_name", "file", "image_name", "image_path", "path"],
    &["label", "class_name", "label_name", "category", "name"],
    &["xmin", "x_min", "left", "bbox_x"],
    &["ymin", "y_min", "top", "bbox_y"],
    &["xmax", "x_max", "right"],
    &["ymax", "y_max", "bottom"],
];
/// A box's far edge may be given by its near edge and its length, as makesense.ai does.
const SIDES: [[&str; 3]; 2] = [["x2", "x1", "bbox_width"], ["y2", "y1", "bbox_height"]];
const TENSORFLOW_START: [&str; 4] = ["filename", "width", "height", "class"];
const IMAGE_SIZE: [&str; 2] = ["image_width", "image_height"];
/// Rows in which the header is looked for, since a title may stand above it.
const HEADER_SEARCH: usize = 20;
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Text that a spreadsheet would run as a formula, with an apostrophe before it.
pub fn spreadsheet_text(text: &str) -> String {
    format!("{}{text}", if text.trim_start_matches('\'').starts_with(FORMULA_STARTS) { "'" } else { "" })
}

/// The inverse of `spreadsheet_text`.
fn plain_text(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.trim_start_matches('\'').starts_with(FORMULA_STARTS)).unwrap_or(text)
}

impl Dataset {
    /// Writes a `labels.csv`. Images outside its folder get absolute paths.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let absolute = |path: &Path| std::path::absolute(path).map_err(Error::io(path));
        let (folder, mut table) = (absolute(files::folder_of(path))?, csv::Writer::from_writer(Vec::new()));
        let mut write = |row: &[String]| table.write_record(row).map_err(|error| Error::content(path, error));
        write(&REQUIRED.iter().chain(&OPTIONAL).map(ToString::to_string).collect::<Vec<_>>())?;
        for image in &self.images {
            let full = absolute(&image.path)?;
            let name = full.strip_prefix(&folder).unwrap_or(&full).to_str();
            let name = spreadsheet_text(name.ok_or_else(|| Error::content(&image.path, "its name is not Unicode"))?);
            let mut rows: Vec<Vec<String>> = image.objects.iter().map(cells).collect();
            rows.resize(rows.len().max(1), vec![String::new(); REQUIRED.len() + OPTIONAL.len() - 2]);
            let partly = u8::from(image.partly_labelled).to_string();
            rows.into_iter().try_for_each(|row| write(&[vec![name.clone()], row, vec![partly.clone()]].concat()))?;
        }
        files::write_atomically(path, &table.into_inner().map_err(|error| Error::content(path, error))?)
    }
}

/// An object's row, without the cells that are its image's.
fn cells(object: &Object) -> Vec<String> {
    let numbers = <[f32; 4]>::from(object.bounding_box).map(Some).into_iter().chain([object.azimuth, object.elevation]);
    let numbers = numbers.map(|number| number.map(|number| format!("{number:.2}")).unwrap_or_default());
    let instance = spreadsheet_text(object.instance.as_deref().unwrap_or_default());
    let flags = [object.difficult, object.truncated, object.crowd].map(|flag| u8::from(flag).to_string());
    [spreadsheet_text(&object.class)].into_iter().chain(numbers).chain([instance]).chain(flags).collect()
}

pub(super) fn read(file: &Path) -> Result<Vec<LabelledImage>> {
    let text = files::read_text(file)?;
    let table = [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut rows = builder.from_reader(text.as_bytes()).into_records();
        let header = rows.by_ref().take(HEADER_SEARCH).flatten().find_map(as_header)?;
        Some((header, rows, delimiter))
    });
    let (header, rows, delimiter) = table.ok_or_else(|| {
        let cells = text.trim_start().lines().next().unwrap_or_default().split([',', ';', '\t']);
        let found = listing(cells.map(|cell| format!("{cell:.40}"))).unwrap_or_default();
        let wanted = format!("there is no header with the columns {}", REQUIRED.join(","));
        Error::content(file, format!("{wanted}: the first row has {found}{EXPORT_ADVICE}"))
    })?;
    if let Some(twice) = REQUIRED.iter().chain(&OPTIONAL).find(|c| header.iter().filter(|name| name == *c).count() > 1)
    {
        return Err(Error::content(file, format!("the header has two columns named {twice}")));
    }

    let (mut images, mut indices) = (Vec::<LabelledImage>::new(), HashMap::new());
    let are_detections = header.iter().any(|name| name == "score");
    for record in rows {
        let record = record.map_err(|error| Error::content(file, error))?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let row = Row { header: &header, record: &record, commas_are_decimal: delimiter == b';' };
        let line = record.position().map_or(0, csv::Position::line);
        if are_detections && !row.cell("frame").is_empty() && !row.cell("time").is_empty() {
            let reason = "this is a video's frame, which has no file; make a data set of it with detect --export";
            return Err(Error::content(file, format!("line {line}: {reason}")));
        }
        let object = row.object().transpose().map(|object| placed(object, file, "line", line as usize)).transpose()?;
        let path = PathBuf::from(composed(row.cell("image").replace('\\', "/").trim_start_matches("./").as_ref()));
        let index = *indices.entry(path.clone()).or_insert_with(|| {
            let [width, height] = IMAGE_SIZE.map(|column| row.number(column).ok().flatten());
            images.push(LabelledImage { size: stated_size(width, height), ..LabelledImage::new(path, Vec::new()) });
            images.len() - 1
        });
        images[index].objects.extend(object);
        let partly = parse_flag("partly_labelled", row.cell("partly_labelled"));
        images[index].partly_labelled |=
            partly.map_err(|reason| Error::content(file, format!("line {line}: {reason}")))?;
    }
    // `detect` spells paths from the folder that it ran in, wherever its output went.
    if are_detections
        && images.iter().all(|image| image.path.is_file() && !files::folder_of(file).join(&image.path).exists())
    {
        return Ok(images);
    }
    let paths = locate::images_of(file, &images.iter().filter_map(|image| image.path.to_str()).collect::<Vec<_>>());
    Ok(images.into_iter().zip(paths).map(|(image, path)| LabelledImage { path, ..image }).collect())
}

/// Whether the file is one that `detect` printed.
pub(super) fn holds_detections(file: &Path) -> bool {
    let has_scores =
        |text: String| text.lines().next().is_some_and(|header| header.split(',').any(|name| name == "score"));
    has_extension(file, &["csv"]) && files::read_text(file).is_ok_and(has_scores)
}

/// The columns under our names, if the row has all that are required.
fn as_header(row: StringRecord) -> Option<Vec<String>> {
    let mut names: Vec<String> = row.iter().map(|name| name.to_lowercase().replace(' ', "_")).collect();
    // Elsewhere `width` may be the box's.
    if names.starts_with(&TENSORFLOW_START.map(String::from)) {
        names.splice(1..3, IMAGE_SIZE.map(String::from));
    }
    for (own, others) in REQUIRED.iter().zip(OTHER_NAMES) {
        match [own].into_iter().chain(others).find_map(|wanted| names.iter().position(|name| name == wanted)) {
            Some(column) => names[column] = (*own).into(),
            None if SIDES.iter().any(|[end, _, length]| end == own && names.iter().any(|name| name == length)) => {}
            None => return None,
        }
    }
    Some(names)
}

struct Row<'a> {
    header: &'a [String],
    record: &'a StringRecord,
    /// Spreadsheets separate with semicolons where the comma is the decimal mark.
    commas_are_decimal: bool,
}

impl Row<'_> {
    fn cell(&self, column: &str) -> &str {
        let index = self.header.iter().position(|name| name == column);
        plain_text(index.and_then(|index| self.record.get(index)).unwrap_or_default())
    }

    fn number(&self, column: &str) -> Result<Option<f32>, String> {
        let text = self.cell(column);
        let may_be_thousands = text.split_once(',').is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0");
        if may_be_thousands && !self.commas_are_decimal {
            return Err(format!(
                "{column} is \"{text}\", which may be thousands or decimals; write it without the comma"
            ));
        }
        (!text.is_empty()).then(|| parse_number(column, &text.replace(',', "."))).transpose()
    }

    /// `None` for a picture without objects.
    fn object(&self) -> Result<Option<Object>, String> {
        if self.record.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
            return Err("the row has more cells than the header".into());
        }
        if !self.cell("image").is_empty() && REQUIRED[1..].iter().all(|column| self.cell(column).is_empty()) {
            return Ok(None);
        }
        let by_length = |column: &str| {
            SIDES.into_iter().find(|[end, ..]| *end == column && !self.header.iter().any(|name| name == end))
        };
        let mut given = REQUIRED.iter().map(|column| by_length(column).map_or(*column, |[.., length]| length));
        if let Some(column) = given.find(|column| self.cell(column).is_empty()) {
            return Err(format!("{column} is empty"));
        }
        let number = |column| self.number(column).map(Option::unwrap_or_default);
        let edge = |column| {
            by_length(column).map_or_else(|| number(column), |[_, start, length]| Ok(number(start)? + number(length)?))
        };
        let crowd = parse_flag("crowd", self.cell("crowd"))?;
        Ok(Some(Object {
            crowd,
            azimuth: self.number("azimuth")?.map(wrap_azimuth),
            elevation: check_elevation(self.number("elevation")?)?,
            instance: Some(self.cell("object").to_owned()).filter(|name| !name.is_empty()),
            difficult: parse_flag("difficult", self.cell("difficult"))? || crowd,
            truncated: parse_flag("truncated", self.cell("truncated"))?,
            ..Object::new(self.cell("class"), BoundingBox::new(edge("x1")?, edge("y1")?, edge("x2")?, edge("y2")?))
        }))
    }
}
