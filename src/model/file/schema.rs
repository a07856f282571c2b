//! The header of format version 2, as `docs/formats.md` describes it. A change to it, or to a record that it holds,
//! needs a new version and a migration. A new kind of detector or section needs neither: earlier readers refuse it by
//! name.

use std::collections::BTreeMap;

use safetensors::Dtype;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Parsed;
use super::tensors::{Reader, Writer};
use crate::geometry::{MeshFrame, SymmetryGroup};
#[cfg(feature = "dense")]
use crate::geometry::{ViewMesh, Viewpoint};
use crate::model::body::{Body, Scoring};
use crate::model::box_classifier::{BoxClassifier, BoxSettings};
#[cfg(feature = "dense")]
use crate::model::dense::{DenseModel, DenseSettings, Tables};
use crate::model::rigid::{CELL_CHANNELS, RigidModel, TemplateBank};
use crate::model::verifier::{Verifier, VerifierSettings};
use crate::model::{
    ClassifierSettings, Common, Component, Model, Nms, Pooling, Rivals, Shape, StarModel, Support, ViewpointClassifier,
};

/// Each gets a copy of the detector, so this bounds the memory that a small file can claim.
const MAX_SHARERS: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub version: u32,
    pub classes: Vec<Class>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Class {
    name: String,
    provenance: BTreeMap<String, String>,
    interval: u32,
    extra_octave: bool,
    size_bias: f32,
    threshold: f32,
    recall_threshold: f32,
    nms: Nms,
    symmetry: SymmetryGroup,
    detector: Detector,
    sections: Sections,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Detector {
    Star {
        padding: [u32; 2],
        support: Support,
        pooling: Option<Pooling>,
        components: Vec<Component>,
    },
    /// That of an earlier class, with its sections.
    Shared {
        class: usize,
        label: usize,
    },
    Rigid {
        elevations: [f32; 2],
        roll: f32,
        mean: [f32; CELL_CHANNELS],
    },
    #[cfg(feature = "dense")]
    Dense {
        settings: DenseSettings,
        key_views: Vec<Viewpoint>,
        triangles: Vec<[usize; 3]>,
        distance: f32,
        pivot: [f32; 3],
        morph: bool,
        mirror: bool,
        parts: usize,
        grid: [usize; 2],
    },
    #[serde(other)]
    Unknown,
}

/// What a class may have besides its detector. A section's tensors start with a name of its own.
#[derive(Default, Serialize, Deserialize)]
struct Sections {
    #[serde(skip_serializing_if = "Option::is_none")]
    shape: Option<Shape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    viewpoint_classifier: Option<Classifier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<BodySection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    box_classifier: Option<BoxSection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rivals: Option<Rivals>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verifier: Option<VerifierSettings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    small_image_pixels: Option<u32>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Classifier {
    grid: [u32; 2],
    settings: ClassifierSettings,
}

#[derive(Serialize, Deserialize)]
struct BodySection {
    frame: MeshFrame,
    scoring: Scoring,
}

#[derive(Serialize, Deserialize)]
struct BoxSection {
    settings: BoxSettings,
    label: usize,
}

impl Class {
    /// Adds the model's tensors, and gives the rest. `earlier` are the models before it in the file.
    pub fn write(model: Model, earlier: &[Model], tensors: &mut Writer) -> Self {
        let shares = |other: &Model| model.as_star().zip(other.as_star()).is_some_and(|(a, b)| a.shares_search(b));
        let sharers: Vec<usize> = (0..earlier.len()).filter(|&class| shares(&earlier[class])).collect();
        let sharer = sharers.first().copied().filter(|_| sharers.len() < MAX_SHARERS);
        let (common, detector, sections) = match model {
            Model::Star(star) if let Some(class) = sharer => {
                (star.common, Detector::Shared { class, label: star.label }, Sections::default())
            }
            Model::Star(star) => {
                let StarModel {
                    common,
                    padding,
                    filters,
                    components,
                    support,
                    pooling,
                    viewpoint_classifier,
                    shape,
                    body,
                    box_classifier,
                    label,
                    verifier,
                    small_image_pixels,
                } = *star;
                tensors.filters(&filters);
                let viewpoint_classifier =
                    viewpoint_classifier.map(|classifier| Classifier::write(*classifier, tensors));
                let body = body.map(|body| BodySection::write(*body, tensors));
                let box_classifier = box_classifier.map(|classifier| BoxSection::write(&classifier, label, tensors));
                let verifier = verifier.map(|verifier| write_verifier(&verifier, tensors));
                let sections = Sections {
                    shape,
                    viewpoint_classifier,
                    body,
                    box_classifier,
                    verifier,
                    small_image_pixels,
                    ..Sections::default()
                };
                (common, Detector::Star { padding, support, pooling, components }, sections)
            }
            Model::Rigid(rigid) => {
                let RigidModel { common, shape, body, bank } = *rigid;
                let TemplateBank { elevations, roll, mean, basis, coefficients, templates } = bank;
                tensors.table("basis", &basis);
                tensors.table("coefficients", &coefficients);
                tensors.records("templates", Dtype::F32, &templates);
                let sections = Sections {
                    shape: Some(shape),
                    body: Some(BodySection::write(body, tensors)),
                    ..Sections::default()
                };
                (common, Detector::Rigid { elevations, roll, mean }, sections)
            }
            #[cfg(feature = "dense")]
            Model::Dense(dense) => {
                let DenseModel {
                    common,
                    shape,
                    settings,
                    mesh,
                    distance,
                    pivot,
                    morph,
                    mirror,
                    parts,
                    grid,
                    mut tables,
                } = *dense;
                tables.named().into_iter().for_each(|(name, table)| tensors.table(name, table));
                let ViewMesh { views: key_views, triangles } = mesh;
                let detector =
                    Detector::Dense { settings, key_views, triangles, distance, pivot, morph, mirror, parts, grid };
                (common, detector, Sections { shape: Some(shape), ..Sections::default() })
            }
        };
        let Common {
            class: name,
            interval,
            extra_octave,
            size_bias,
            threshold,
            recall_threshold,
            nms,
            symmetry,
            provenance,
            rivals,
        } = common;
        Self {
            name,
            provenance,
            interval,
            extra_octave,
            size_bias,
            threshold,
            recall_threshold,
            nms,
            symmetry,
            detector,
            sections: Sections { rivals, ..sections },
        }
    }

    /// The model is not validated yet.
    pub fn read(self, earlier: &[Model], tensors: &Reader) -> Parsed<Model> {
        let Self {
            name: class,
            provenance,
            interval,
            extra_octave,
            size_bias,
            threshold,
            recall_threshold,
            nms,
            symmetry,
            ..
        } = self;
        let Sections {
            shape,
            viewpoint_classifier,
            body,
            box_classifier,
            rivals,
            verifier,
            small_image_pixels,
            unknown,
        } = self.sections;
        let common = Common {
            class,
            interval,
            extra_octave,
            size_bias,
            threshold,
            recall_threshold,
            nms,
            rivals,
            symmetry,
            provenance,
        };
        if let Some(section) = unknown.keys().next() {
            return Err(format!("its section \"{section}\" needs a newer dpm3d"));
        }
        let body = body.map(|body| body.read(tensors)).transpose()?;
        match self.detector {
            Detector::Star { padding, support, pooling, components } => {
                let viewpoint_classifier =
                    viewpoint_classifier.map(|classifier| classifier.read(tensors)).transpose()?;
                let (filters, body) = (tensors.filters()?, body.map(Box::new));
                let label = box_classifier.as_ref().map_or(0, |section| section.label);
                let box_classifier = box_classifier.map(|section| section.read(tensors)).transpose()?.map(Into::into);
                let verifier = verifier.map(|settings| read_verifier(settings, tensors)).transpose()?.map(Into::into);
                Ok(StarModel {
                    common,
                    padding,
                    filters,
                    components,
                    support,
                    pooling,
                    viewpoint_classifier,
                    shape,
                    body,
                    box_classifier,
                    label,
                    verifier,
                    small_image_pixels,
                }
                .into())
            }
            Detector::Shared { class, label } => {
                let shared = earlier.get(class).and_then(Model::as_star).filter(|star| star.box_classifier.is_some());
                let shared = shared.ok_or("a class shares the detector of no earlier one with a box classifier")?;
                let shares = |other: &&StarModel| other.box_classifier == shared.box_classifier;
                if earlier.iter().filter_map(Model::as_star).filter(shares).count() >= MAX_SHARERS {
                    return Err(format!("more than {MAX_SHARERS} classes share a detector"));
                }
                Ok(StarModel { common, label, ..shared.clone() }.into())
            }
            Detector::Rigid { elevations, roll, mean } => {
                let (basis, coefficients) = (tensors.table("basis")?, tensors.table("coefficients")?);
                let templates = tensors.records("templates", Dtype::F32)?;
                let (shape, body) = shape.zip(body).ok_or("a rigid model needs a shape and a body")?;
                let bank = TemplateBank { elevations, roll, mean, basis, coefficients, templates };
                Ok(RigidModel { common, shape, body, bank }.into())
            }
            #[cfg(feature = "dense")]
            Detector::Dense { settings, key_views: views, triangles, distance, pivot, morph, mirror, parts, grid } => {
                let (mesh, mut tables) = (ViewMesh { views, triangles }, Tables::default());
                for (name, table) in tables.named() {
                    *table = tensors.table(name)?;
                }
                let shape = shape.ok_or("a dense model needs a shape")?;
                Ok(DenseModel { common, shape, settings, mesh, distance, pivot, morph, mirror, parts, grid, tables }
                    .into())
            }
            Detector::Unknown => {
                Err("its kind of detector needs a newer dpm3d, or one built with more features".into())
            }
        }
    }
}

impl BodySection {
    fn write(Body { frame, scoring, vertices, triangles, points, colours }: Body, tensors: &mut Writer) -> Self {
        tensors.records("body.vertices", Dtype::F32, &vertices);
        tensors.records("body.triangles", Dtype::U32, &triangles);
        tensors.records("body.points", Dtype::U8, &points);
        tensors.records("body.colours", Dtype::U8, &colours);
        Self { frame, scoring }
    }

    fn read(self, tensors: &Reader) -> Parsed<Body> {
        Ok(Body {
            frame: self.frame,
            scoring: self.scoring,
            vertices: tensors.records("body.vertices", Dtype::F32)?,
            triangles: tensors.records("body.triangles", Dtype::U32)?,
            points: tensors.records("body.points", Dtype::U8)?,
            colours: tensors.records("body.colours", Dtype::U8)?,
        })
    }
}

impl BoxSection {
    fn write(classifier: &BoxClassifier, label: usize, tensors: &mut Writer) -> Self {
        tensors.compact_table("box.axes", &classifier.axes);
        tensors.compact_table("box.centres", &classifier.centres);
        tensors.table("box.weights", &classifier.weights);
        Self { settings: classifier.settings, label }
    }

    fn read(self, tensors: &Reader) -> Parsed<BoxClassifier> {
        Ok(BoxClassifier {
            settings: self.settings,
            axes: tensors.compact_table("box.axes")?,
            centres: tensors.compact_table("box.centres")?,
            weights: tensors.table("box.weights")?,
        })
    }
}

fn write_verifier(verifier: &Verifier, tensors: &mut Writer) -> VerifierSettings {
    tensors.compact_table("verifier.weights", &verifier.weights);
    tensors.table("verifier.biases", &verifier.biases);
    verifier.settings.clone()
}

fn read_verifier(settings: VerifierSettings, tensors: &Reader) -> Parsed<Verifier> {
    let (weights, biases) = (tensors.compact_table("verifier.weights")?, tensors.table("verifier.biases")?);
    Ok(Verifier { settings, weights, biases })
}

impl Classifier {
    fn write(mut classifier: ViewpointClassifier, tensors: &mut Writer) -> Self {
        classifier.named().into_iter().for_each(|(name, table)| tensors.compact_table(name, table));
        Self { grid: classifier.grid, settings: classifier.settings }
    }

    fn read(self, tensors: &Reader) -> Parsed<Box<ViewpointClassifier>> {
        let mut classifier = ViewpointClassifier { grid: self.grid, settings: self.settings, ..Default::default() };
        for (name, table) in classifier.named() {
            *table = tensors.compact_table(name)?;
        }
        Ok(Box::new(classifier))
    }
}
