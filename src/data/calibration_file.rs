//! Calibrations as OpenCV, ROS and BOP save them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use yaml_rust2::Yaml;

use super::{bop_ids, image_size};
use crate::geometry::{Calibration, Distortion, Intrinsics};
use crate::{Error, Result, files};

/// The names of the camera matrix, in lower case and without underscores.
const MATRIX: [&str; 7] = ["cameramatrix", "camk", "k", "mtx", "m", "intrinsicmatrix", "intrinsics"];

/// One calibration for all images or, from BOP's `scene_camera.json`, one for each.
#[derive(Clone, Debug, PartialEq)]
pub struct CalibrationFile {
    path: PathBuf,
    common: Option<Calibration>,
    by_image: BTreeMap<u64, Calibration>,
}

impl CalibrationFile {
    /// Reads OpenCV's YAML or JSON, ROS's `camera_info`, or BOP's `camera.json` or `scene_camera.json`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut by_image) = (path.as_ref(), BTreeMap::new());
        let fail = |reason: String| Error::content(path, reason);
        if path.extension().is_some_and(|found| ["npz", "npy", "pkl", "mat"].iter().any(|binary| found == *binary)) {
            return Err(fail("binary calibrations are not read; write it with OpenCV's FileStorage, as YAML".into()));
        }
        let document = parse(&files::read_text(path)?).map_err(fail)?;
        for (name, entry) in document.as_object().into_iter().flatten() {
            if let Ok(number) = name.parse() {
                by_image.insert(number, calibration(entry).map_err(|reason| fail(format!("image {name}: {reason}")))?);
            }
        }
        let common = match by_image.values().next() {
            None => Some(calibration(&document).map_err(fail)?),
            Some(first) => by_image.values().all(|other| other == first).then_some(*first),
        };
        Ok(Self { path: path.into(), common, by_image })
    }

    /// Where the file has several, that of the number in the image's name.
    pub fn of_image(&self, image: &Path) -> Result<Calibration> {
        // Such images may be crops, whose principal point is anywhere.
        let sized = |own: &Calibration| Calibration { image_size: own.image_size.or(image_size(image).ok()), ..*own };
        let own = || self.by_image.get(&bop_ids(image)[1]?).map(sized);
        let reason = || format!("it has a calibration for each image, but none for {}", image.display());
        self.common.or_else(own).ok_or_else(|| Error::content(&self.path, reason()))
    }
}

fn parse(text: &str) -> Result<Value, String> {
    match text.trim_start() {
        json if json.starts_with('{') => serde_json::from_str(json).map_err(|error| error.to_string()),
        xml if xml.starts_with('<') => Err("XML calibrations are not read; let OpenCV write a .yaml file".into()),
        // OpenCV starts with "%YAML:1.0", which is no valid directive.
        yaml => Ok(as_json(files::parse_yaml(&yaml.replacen("%YAML", "#", 1))?)),
    }
}

fn as_json(yaml: Yaml) -> Value {
    match yaml {
        Yaml::Hash(fields) => {
            fields.into_iter().filter_map(|(key, own)| Some((key.into_string()?, as_json(own)))).collect()
        }
        Yaml::Array(items) => items.into_iter().map(as_json).collect(),
        Yaml::String(text) => text.into(),
        Yaml::Integer(number) => number.into(),
        Yaml::Boolean(flag) => u8::from(flag).into(),
        other => other.as_f64().into(),
    }
}

/// Of a matrix in any nesting, or with its numbers under `data`.
fn numbers(value: &Value) -> Option<Vec<f32>> {
    match value {
        Value::Object(matrix) => numbers(matrix.get("data")?),
        Value::Array(items) => Some(items.iter().map(numbers).collect::<Option<Vec<_>>>()?.concat()),
        Value::String(text) => Some(vec![text.parse().ok()?]),
        other => Some(vec![other.as_f64()? as f32]),
    }
}

fn calibration(document: &Value) -> Result<Calibration, String> {
    let plain = |(name, value): (&String, &Value)| (name.to_lowercase().replace('_', ""), value.clone());
    let fields: Map<String, Value> = document.as_object().into_iter().flatten().map(plain).collect();
    let field = |names: &[&str]| names.iter().find_map(|&name| numbers(fields.get(name)?));
    let number = |names: &[&str]| field(names)?.first().copied();
    let separate = || ["fx", "fy", "cx", "cy"].iter().map(|&name| number(&[name])).collect();
    let intrinsics = match field(&MATRIX).or_else(separate).as_deref() {
        Some(&[0.0, ..]) => return Err("its camera matrix is 0: the camera has not been calibrated".into()),
        // The second is the transpose, as MATLAB and Open3D write it.
        Some(
            &([fx, _, cx, 0.0, fy, cy, 0.0, 0.0, 1.0] | [fx, 0.0, 0.0, _, fy, 0.0, cx, cy, 1.0] | [fx, fy, cx, cy]),
        ) => Intrinsics::from_opencv(fx, fy, cx, cy),
        Some(_) => return Err("its camera matrix is not fx, 0, cx, 0, fy, cy, 0, 0, 1".into()),
        None if MATRIX.iter().any(|&name| fields.contains_key(name)) => {
            return Err("its camera matrix is not 9 numbers".into());
        }
        None => return Err("it has no camera_matrix, K or cam_K, and no fx, fy, cx and cy".into()),
    };

    let is_list = |name: &&String| *name == "d" || name.starts_with("dist") && *name != "distortionmodel";
    let listed =
        fields.keys().find(is_list).map(|name| field(&[name]).ok_or("its distortion coefficients are not numbers"));
    let separate = || ["k1", "k2", "p1", "p2", "k3"].map(|name| number(&[name]).unwrap_or(0.0)).into();
    let coefficients: Vec<f32> = listed.transpose()?.unwrap_or_else(separate);
    let named = fields.get("distortionmodel").and_then(Value::as_str).unwrap_or_default();
    let distortion = match (named, number(&["fisheyemodel"]).is_some_and(|flag| flag != 0.0)) {
        ("equidistant" | "fisheye", _) | (_, true) => {
            Distortion::Fisheye(std::array::from_fn(|at| coefficients.get(at).copied().unwrap_or(0.0)))
        }
        ("" | "none" | "plumb_bob" | "rational_polynomial" | "radtan", _) => {
            Distortion::from_opencv(&coefficients).map_err(|error| error.to_string())?
        }
        _ => {
            return Err(format!("the distortion model {named:?} is not plumb_bob, rational_polynomial or equidistant"));
        }
    };
    let sides = || Some(vec![number(&["imagewidth", "width"])?, number(&["imageheight", "height"])?]);
    let image_size = sides().or_else(|| field(&["imagesize", "resolution"])).and_then(|sides| sides.try_into().ok());
    let image_size = image_size.map(|sides: [f32; 2]| sides.map(|side| side as u32)).filter(|size| !size.contains(&0));
    let calibration = Calibration { intrinsics, distortion, image_size };
    calibration.validate().map(|()| calibration).map_err(|error| error.to_string())
}
