//! Brings the headers of earlier format versions to the next one. The numbers here are what those files meant, so they
//! never change with today's defaults.

use serde_json::{Value, json};

use super::Parsed;
use crate::geometry::{Period, SymmetryGroup};

/// Version 1 has one class, and stores neither post-processing nor priors. Its tensors' names have no prefix.
pub(super) fn from_version_1(header: Value) -> Parsed<Value> {
    let model = &header["model"];
    let period = Period::new(model["azimuth_period"].as_f64().map(|degrees| degrees as f32));
    let (is_pooled, classifier) = (model["pooled"] == true, model["view_classifier"].as_object());
    let detector = match header["kind"].as_str() {
        Some("star") => json!({
            "kind": "star",
            "padding": model["padding"],
            "support": {"score_range": 0.5, "min_iou": 0.5, "view_degrees": 50},
            "pooling": is_pooled.then(|| json!({"temperature": 0.1, "max_gain": 0.3, "offset": 0.1, "size_bias_from": -0.3})),
            "components": model["components"],
        }),
        Some("dense") => dense_detector(&model["dense"]),
        _ => return Err(format!("{} is no kind of model", header["kind"])),
    };
    let shape = model["shape"].as_object().map(|shape| {
        let priors = json!({
            "azimuth": if classifier.is_some() { 1.0 } else { 6.0 * period.span() / 360.0 },
            "elevation": 4, "roll": 2.5, "part": 0.05, "edge": 0.3, "focal": 0.25, "focal_change": 0.0625,
            "height_change": 0.05, "stretch": 0.08, "shape": 0.02, "mirror": true,
        });
        json!({"extent": shape.get("extent"), "outline": shape.get("outline"), "priors": priors})
    });
    let classifier = classifier.map(|classifier| {
        let settings = json!({
            "sharpness": 2.4, "hue_weight": 0.3, "peak_degrees": 31,
            "score_weight": 6, "azimuth_share": 0.8, "reach_degrees": 20,
        });
        json!({"grid": classifier.get("grid"), "settings": settings})
    });
    let (max_covered, max_iou) = if is_pooled { (0.8, 0.35) } else { (0.5, 1.0) };
    let mut class = json!({
        "name": model["class"],
        "nms": {"max_covered": max_covered, "max_iou": max_iou},
        "symmetry": SymmetryGroup::about_vertical(period.order),
        "detector": detector,
        "sections": {"shape": shape, "viewpoint_classifier": classifier},
    });
    for field in ["provenance", "interval", "extra_octave", "size_bias", "threshold", "recall_threshold"] {
        class[field] = model[field].clone();
    }
    Ok(json!({"version": 2, "classes": [class]}))
}

fn dense_detector(dense: &Value) -> Value {
    let views = dense["mesh"]["views"].as_array().into_iter().flatten();
    let mut detector = json!({
        "kind": "dense",
        "settings": {"vote_weight": 0.5, "whitened_share": 0.4, "ridge": 1.5, "window_degrees": 12, "peak_degrees": 31},
        "key_views": views.map(|view| json!({"azimuth": view[0], "elevation": view[1]})).collect::<Value>(),
        "triangles": dense["mesh"]["triangles"],
    });
    for field in ["distance", "pivot", "morph", "mirror", "parts", "grid"] {
        detector[field] = dense[field].clone();
    }
    detector
}
