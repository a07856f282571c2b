//! glTF and GLB: the triangles of the default scene as it is shown at rest, with its skins, morphs and instances.
//!
//! Only geometry and base colours are read. The `gltf` crate panics on damaged files, and refuses unknown material extensions.

mod document;
mod file;
mod material;

use std::collections::HashMap;
use std::path::Path;

use glam::{DMat4, DQuat, DVec3};

use super::faces::{MAX_VERTICES, Parsed, Triangles, check_counts};
use super::paint::Corner;
use crate::Error;
use document::{Document, Mesh, Node, Primitive, entry};
use file::File;
use material::Painter;

/// Nodes, joints, primitives and morph targets, each counted as often as it is used. Nodes may form cycles, which the format forbids.
const MAX_VISITS: u64 = 1_000_000;

/// OpenGL's numbers for the modes that draw triangles.
const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

/// A node that shows a mesh.
struct Placed<'a> {
    node: &'a Node,
    mesh: &'a Mesh,
    transform: DMat4,
}

struct Scene<'a> {
    file: &'a File,
    placed: Vec<Placed<'a>>,
    /// By node.
    transforms: HashMap<usize, DMat4>,
    visits: u64,
}

pub(super) fn parse(bytes: &[u8], path: &Path) -> Parsed<Triangles> {
    let file = File::read(bytes, path)?;
    let (scene, mut triangles) = (Scene::new(&file)?, Triangles::default());
    scene.check_limits()?;
    let mut painter = Painter::new(&file, path);
    for placed in &scene.placed {
        let (instances, joints) = (scene.instances(placed)?, scene.joints(placed.node)?);
        for (primitive, positions) in placed.primitives() {
            let stored = scene.morphed(placed, primitive, positions)?;
            let order: Vec<usize> = match primitive.indices {
                Some(indices) => {
                    file.values(indices, file.count(indices)?)?.iter().map(|&[index]| index as usize).collect()
                }
                None => (0..stored.len()).collect(),
            };
            let skinned = scene.skinned(primitive, &stored, &joints)?;
            let colours = painter.vertices(primitive, stored.len(), &mut triangles.paint);
            for instance in &instances {
                // Joints place a skinned mesh, and its own node does not.
                let moved = || stored.iter().map(|&vertex| instance.transform_point3(vertex)).collect();
                add_faces(&mut triangles, primitive.mode, &skinned.clone().unwrap_or_else(moved), &colours, &order)?;
                let first = order.first().and_then(|&index| stored.get(index)).filter(|_| skinned.is_none());
                first
                    .iter()
                    .for_each(|&&first| triangles.note_single_precision(Some(instance.transform_vector3(first))));
            }
        }
    }
    Ok(triangles)
}

fn add_faces(
    triangles: &mut Triangles,
    mode: Option<u32>,
    vertices: &[DVec3],
    colours: &[Corner],
    order: &[usize],
) -> Parsed<()> {
    triangles.first_number += MAX_VERTICES as usize;
    let mut add = |face: [usize; 3]| triangles.add_face(vertices, &face, |corner| colours.get(face[corner]).copied());
    match mode {
        Some(STRIP) => order.windows(3).try_for_each(|run| add([run[0], run[1], run[2]])),
        Some(FAN) => order.windows(2).skip(1).try_for_each(|edge| add([order[0], edge[0], edge[1]])),
        _ => order.as_chunks().0.iter().copied().try_for_each(add),
    }
}

fn check_visits(visits: u64) -> crate::Result<()> {
    Error::check_limit("nodes and primitives in a glTF scene", visits, MAX_VISITS)
}

impl Placed<'_> {
    /// Those that draw triangles, with the accessors of their positions.
    fn primitives(&self) -> impl Iterator<Item = (&Primitive, usize)> {
        let drawn = self.mesh.primitives.iter().filter(|one| matches!(one.mode, None | Some(TRIANGLES | STRIP | FAN)));
        drawn.filter_map(|primitive| Some((primitive, *primitive.attributes.get("POSITION")?)))
    }
}

impl<'a> Scene<'a> {
    fn new(file: &'a File) -> Parsed<Self> {
        let Document { scenes, scene, nodes, meshes, .. } = &file.document;
        let mut pending = vec![(None, entry(scenes, "scene", *scene)?, DMat4::IDENTITY)];
        let mut scene = Self { file, placed: Vec::new(), transforms: HashMap::new(), visits: 0 };
        while let Some((index, node, parent)) = pending.pop() {
            let own = DMat4::from_scale_rotation_translation(
                node.scale.unwrap_or(DVec3::ONE),
                node.rotation,
                node.translation,
            );
            let transform = parent * node.matrix.unwrap_or(own);
            scene.transforms.extend(index.map(|index| (index, transform)));
            if let Some(mesh) = node.mesh {
                scene.placed.push(Placed { node, mesh: entry(meshes, "mesh", mesh)?, transform });
            }
            scene.visits += node.children.len() as u64;
            check_visits(scene.visits)?;
            for &child in &node.children {
                pending.push((Some(child), entry(nodes, "node", child)?, transform));
            }
        }
        Ok(scene)
    }

    /// A small file can use one mesh very often. A vertex counts once for each of its attributes that must be read.
    fn check_limits(&self) -> Parsed<()> {
        let (mut visits, mut vertices, mut triangles) = (self.visits, 0u64, 0u64);
        for placed in &self.placed {
            let copies = (self.instance_count(placed.node)? as u64).max(1);
            let skin = placed.node.skin.map(|skin| entry(&self.file.document.skins, "skin", skin)).transpose()?;
            let targets: usize = placed.mesh.primitives.iter().map(|primitive| primitive.targets.len()).sum();
            let per_copy = placed.mesh.primitives.len().max(1) as u64;
            let others = targets + skin.map_or(0, |skin| skin.joints.len());
            visits = visits.saturating_add(copies.saturating_mul(per_copy)).saturating_add(others as u64);
            check_visits(visits)?;
            for (primitive, positions) in placed.primitives() {
                let corners = self.file.count(primitive.indices.unwrap_or(positions))? as u64;
                let own =
                    if matches!(primitive.mode, Some(STRIP | FAN)) { corners.saturating_sub(2) } else { corners / 3 };
                let reads = copies + (morphs(placed, primitive).count() + joint_sets(primitive).count()) as u64;
                vertices = vertices.saturating_add(reads.saturating_mul(self.file.count(positions)? as u64));
                triangles = triangles.saturating_add(copies.saturating_mul(own));
            }
        }
        Ok(check_counts(vertices, triangles)?)
    }

    /// 0 for a node that shows its mesh plainly.
    fn instance_count(&self, node: &Node) -> Parsed<usize> {
        let first = node.extensions.instancing.as_ref().and_then(|instancing| instancing.attributes.values().next());
        first.map_or(Ok(0), |&accessor| self.file.count(accessor))
    }

    fn instances(&self, &Placed { node, transform, .. }: &Placed) -> Parsed<Vec<DMat4>> {
        let (Some(instancing), count @ 1..) = (&node.extensions.instancing, self.instance_count(node)?) else {
            return Ok(vec![transform]);
        };
        let accessor = |name: &str| instancing.attributes.get(name).copied();
        let vectors =
            |name, usual| accessor(name).map_or(Ok(vec![[usual; 3]; count]), |own| self.file.values(own, count));
        let (shifts, scales) = (vectors("TRANSLATION", 0.0)?, vectors("SCALE", 1.0)?);
        let turns = accessor("ROTATION").map(|own| self.file.values(own, count)).transpose()?;
        let turn = |at: usize| turns.as_ref().map_or(DQuat::IDENTITY, |turns| DQuat::from_array(turns[at]));
        let own = |at: usize| DMat4::from_scale_rotation_translation(scales[at].into(), turn(at), shifts[at].into());
        Ok((0..count).map(|at| transform * own(at)).collect())
    }

    /// What each joint of the node's skin does to a vertex.
    fn joints(&self, node: &Node) -> Parsed<Vec<DMat4>> {
        let Some(skin) = node.skin else { return Ok(Vec::new()) };
        let skin = entry(&self.file.document.skins, "skin", skin)?;
        let unbind = skin.inverse_bind_matrices.map(|own| self.file.values(own, skin.joints.len())).transpose()?;
        let joint = |(at, joint): (usize, &usize)| {
            let transform = self.transforms.get(joint).ok_or("a joint of the glTF file is not in its scene")?;
            Ok(unbind.as_ref().map_or(*transform, |unbind| *transform * DMat4::from_cols_array(&unbind[at])))
        };
        skin.joints.iter().enumerate().map(joint).collect()
    }

    fn morphed(&self, placed: &Placed, primitive: &Primitive, positions: usize) -> Parsed<Vec<DVec3>> {
        let count = self.file.count(positions)?;
        let mut vertices: Vec<DVec3> = self.file.values(positions, count)?.into_iter().map(DVec3::from).collect();
        for (shifts, weight) in morphs(placed, primitive) {
            let shifts = self.file.values(shifts, count)?;
            vertices.iter_mut().zip(shifts).for_each(|(vertex, shift)| *vertex += DVec3::from(shift) * weight);
        }
        Ok(vertices)
    }

    /// `None` without a skin.
    fn skinned(&self, primitive: &Primitive, vertices: &[DVec3], joints: &[DMat4]) -> Parsed<Option<Vec<DVec3>>> {
        if joints.is_empty() || joint_sets(primitive).next().is_none() {
            return Ok(None);
        }
        let mut sums = vec![glam::DVec4::ZERO; vertices.len()];
        for set in joint_sets(primitive) {
            let [indices, weights] = set.map(|accessor| self.file.values::<4>(accessor, vertices.len()));
            for ((sum, vertex), (indices, weights)) in
                sums.iter_mut().zip(vertices).zip(indices?.into_iter().zip(weights?))
            {
                for (index, weight) in indices.into_iter().zip(weights).filter(|(_, weight)| *weight != 0.0) {
                    *sum += *entry(joints, "joint", index as usize)? * vertex.extend(1.0) * weight;
                }
            }
        }
        // Stored weights do not quite add up to 1.
        Ok(Some(sums.into_iter().map(|sum| sum.truncate() / sum.w).collect()))
    }
}

/// The accessors of the morph targets' shifts, with their weights where those are not 0.
fn morphs<'a>(placed: &'a Placed, primitive: &'a Primitive) -> impl Iterator<Item = (usize, f64)> {
    let weights = placed.node.weights.as_ref().unwrap_or(&placed.mesh.weights);
    let targets = primitive.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0);
    targets.filter_map(|(target, &weight)| Some((*target.get("POSITION")?, weight)))
}

/// The accessors of each four joints, and of their weights.
fn joint_sets(primitive: &Primitive) -> impl Iterator<Item = [usize; 2]> {
    let accessor = |name: &str, set: usize| primitive.attributes.get(&format!("{name}_{set}")).copied();
    (0..).map_while(move |set| Some([accessor("JOINTS", set)?, accessor("WEIGHTS", set)?]))
}
