//! The choices that the data makes where the settings leave them open: the method, and the views.

use super::grid::ViewGrid;
use crate::data::{Mesh, Symmetry};
use crate::geometry::Period;
use crate::train::scenes::sizing::Scenes;
use crate::train::{Event, Method, Settings};
use crate::{Error, Result};

/// The fewest azimuth labels for which a method with views is the default, and the number from which it has 16 views.
const LABELS_FOR_VIEWS: usize = 40;
const LABELS_FOR_16_VIEWS: usize = 300;
/// The middle of the renderings' elevations. Labelled ones draw it halfway towards their mean.
const USUAL_ELEVATION: f32 = 10.0;
/// Parts in a component, and parts in 3D, of which a view keeps up to two thirds.
const PARTS: usize = 8;
const PARTS_3D: usize = 20;

pub(crate) struct Recipe {
    pub method: Method,
    pub grid: ViewGrid,
    pub parts: usize,
    /// A method that is named stays as its paper has it, without a box classifier.
    pub classifies_boxes: bool,
}

impl Recipe {
    /// `scenes` holds only the photos so far.
    pub fn new(scenes: &Scenes, meshes: &[Mesh], settings: &Settings, report: &mut impl FnMut(Event)) -> Result<Self> {
        let labels = scenes.all.iter().flat_map(|scene| &scene.objects).filter(|o| o.azimuth.is_some()).count();
        let method = settings.method.unwrap_or(match labels >= LABELS_FOR_VIEWS {
            _ if !meshes.is_empty() && settings.parts != Some(0) => Method::ThreeD,
            enough if enough || !meshes.is_empty() => Method::VocVp,
            _ => Method::Voc,
        });
        if method == Method::ThreeD && (meshes.is_empty() || settings.parts == Some(0)) {
            return Err(Error::InvalidSetting("the method 3d needs CAD models, and at least one part".into()));
        }

        let (mut mirror, mut period) = (settings.mirror, 360.0);
        if !meshes.is_empty() {
            let symmetry = Symmetry::of(meshes);
            // Renderings can be had from every side, but photos are scarce, and a mirror doubles them.
            let has_photos = scenes.all.iter().any(|scene| !scene.objects.is_empty());
            let (is_alike, sides) = match (symmetry.mirror, symmetry.nearly_mirror && has_photos) {
                (true, _) => (true, "mirror-symmetric"),
                (false, true) => (true, "nearly mirror-symmetric"),
                (false, false) => (false, "not mirror-symmetric, so nothing is mirrored"),
            };
            (mirror, period) = (mirror && is_alike, symmetry.period);
            let turns = match period {
                0.0 => "; round, so its azimuth is always 0".into(),
                360.0 => String::new(),
                _ => format!(
                    "; alike every {} degrees, so its azimuth is known only up to that",
                    (10.0 * period).round() / 10.0
                ),
            };
            report(Event::Note(format!("the shape: {sides}{turns}")));
        }
        let usual_views = if labels >= LABELS_FOR_16_VIEWS || !meshes.is_empty() { 16 } else { 8 };
        let views = settings.views.filter(|_| method.has_views()).unwrap_or(usual_views);
        let parts = settings.parts.unwrap_or(if method == Method::ThreeD { PARTS_3D } else { PARTS });
        let mut elevations = settings.elevations.clone();
        if elevations.is_empty() {
            let labelled = scenes.all.iter().flat_map(|scene| &scene.objects).filter_map(|object| object.elevation);
            let (sum, count) = labelled.fold((0.0, 0.0), |(sum, count), elevation| (sum + elevation, count + 1.0));
            elevations.push(if count > 0.0 { (sum / count + USUAL_ELEVATION) / 2.0 } else { USUAL_ELEVATION });
        }
        let grid = ViewGrid::new(views, elevations, mirror, Period::new(Some(period)));
        Ok(Self { method, grid, parts, classifies_boxes: settings.method.is_none() && method == Method::Voc })
    }
}
