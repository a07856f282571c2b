//! DINOv2's small vision transformer (Oquab et al. 2023), for crops of one size.

use nalgebra::DVectorView;
use rayon::prelude::*;
use safetensors::SafeTensors;
use tract_data::prelude::TractResult;
use tract_linalg::Func;

use super::linear::Linear;
use crate::model::Table;
use crate::model::verifier::TOKEN_WIDTH as WIDTH;

const HEADS: usize = 6;
const BLOCKS: usize = 12;
/// A token stands for a square of pixels with this side.
pub(super) const TOKEN_PIXELS: usize = 14;
const EPSILON: f32 = 1e-6;
/// ImageNet's, for red, green and blue from 0 to 1.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

pub(super) struct Transformer {
    /// Tokens along a crop's side.
    side: usize,
    embedding: Linear,
    /// The class token, and then what is added to each of the others.
    positions: Table,
    blocks: Vec<Block>,
    norm: Norm,
}

struct Block {
    attention_norm: Norm,
    /// A token's queries, keys and values.
    attention_in: Linear,
    attention_out: Linear,
    hidden_norm: Norm,
    hidden_in: Linear,
    hidden_out: Linear,
}

/// Layer normalisation: the gains and the biases.
struct Norm([Vec<f32>; 2]);

/// The tensors of the published file whose names start with a prefix.
struct Weights<'a>(&'a SafeTensors<'a>, String);

impl Weights<'_> {
    fn get(&self, name: &str) -> TractResult<Vec<f32>> {
        Ok(bytemuck::pod_collect_to_vec(self.0.tensor(&format!("{}{name}", self.1))?.data()))
    }

    fn layer(&self, name: &str) -> TractResult<[Vec<f32>; 2]> {
        Ok([self.get(&format!("{name}.weight"))?, self.get(&format!("{name}.bias"))?])
    }

    /// With each output times its factor.
    fn scaled_layer(&self, name: &str, factors: &[f32]) -> TractResult<[Vec<f32>; 2]> {
        Ok(self.layer(name)?.map(|mut rows| {
            let length = rows.len() / factors.len();
            rows.chunks_mut(length).zip(factors).for_each(|(row, factor)| row.iter_mut().for_each(|v| *v *= factor));
            rows
        }))
    }
}

impl Transformer {
    /// The file must be the published one.
    pub fn new(file: &[u8], side: usize) -> TractResult<Self> {
        let (tensors, tokens) = (&SafeTensors::deserialize(file)?, 1 + side * side);
        let all = Weights(tensors, String::new());
        let block = |index: usize| Block::new(&Weights(tensors, format!("encoder.layer.{index}.")), tokens);
        let [weights, bias] = all.layer("embeddings.patch_embeddings.projection")?;
        let positions = all.get("embeddings.position_embeddings")?;
        let positions = Table::from_vec(WIDTH, positions.len() / WIDTH, positions);
        let mut positions = &positions * resampling((positions.ncols() - 1).isqrt(), side);
        positions.column_mut(0).axpy(1.0, &DVectorView::from(&all.get("embeddings.cls_token")?[..]), 1.0);
        Ok(Self {
            side,
            embedding: Linear::new(&weights, bias, side * side)?,
            positions,
            blocks: (0..BLOCKS).into_par_iter().map(block).collect::<TractResult<_>>()?,
            norm: Norm(all.layer("layernorm")?),
        })
    }

    /// From a crop's pixels, the class token and then the others, both row by row. A token is a column.
    pub fn tokens(&self, pixels: &[[u8; 3]]) -> TractResult<Table> {
        let squares = Table::from_fn(3 * TOKEN_PIXELS.pow(2), self.side.pow(2), |at, token| {
            let (channel, within) = (at / TOKEN_PIXELS.pow(2), at % TOKEN_PIXELS.pow(2));
            let x = token % self.side * TOKEN_PIXELS + within % TOKEN_PIXELS;
            let y = token / self.side * TOKEN_PIXELS + within / TOKEN_PIXELS;
            let value = f32::from(pixels[y * self.side * TOKEN_PIXELS + x][channel]) / 255.0;
            (value - MEANS[channel]) / DEVIATIONS[channel]
        });
        let tokens = self.embedding.apply(&squares)?.insert_column(0, 0.0) + &self.positions;
        Ok(self.norm.apply(self.blocks.iter().try_fold(tokens, |tokens, block| block.apply(tokens))?))
    }
}

impl Block {
    fn new(weights: &Weights, tokens: usize) -> TractResult<Self> {
        let linear = |[weights, bias]: [Vec<f32>; 2]| Linear::new(&weights, bias, tokens);
        let scaled = |name: &str, scale: &str| linear(weights.scaled_layer(name, &weights.get(scale)?)?);
        let inputs = [
            weights.scaled_layer("attention.attention.query", &[((WIDTH / HEADS) as f32).sqrt().recip()])?,
            weights.layer("attention.attention.key")?,
            weights.layer("attention.attention.value")?,
        ];
        Ok(Self {
            attention_norm: Norm(weights.layer("norm1")?),
            attention_in: linear([0, 1].map(|kind| inputs.each_ref().map(|layer| &layer[kind][..]).concat()))?,
            attention_out: scaled("attention.output.dense", "layer_scale1.lambda1")?,
            hidden_norm: Norm(weights.layer("norm2")?),
            hidden_in: linear(weights.layer("mlp.fc1")?)?,
            hidden_out: scaled("mlp.fc2", "layer_scale2.lambda1")?,
        })
    }

    fn apply(&self, mut tokens: Table) -> TractResult<Table> {
        let inputs = self.attention_in.apply(&self.attention_norm.apply(tokens.clone()))?;
        tokens += self.attention_out.apply(&attention(&inputs)?)?;
        let mut hidden = self.hidden_in.apply(&self.hidden_norm.apply(tokens.clone()))?;
        gelu(hidden.as_mut_slice())?;
        Ok(tokens + self.hidden_out.apply(&hidden)?)
    }
}

impl Norm {
    fn apply(&self, mut tokens: Table) -> Table {
        let ones = [1.0; WIDTH];
        // nalgebra vectorises dot products, but not sums.
        let mean_product = |a: &[f32], b: &[f32]| DVectorView::from(a).dot(&DVectorView::from(b)) / WIDTH as f32;
        for token in tokens.as_mut_slice().chunks_mut(WIDTH) {
            let mean = mean_product(token, &ones);
            token.iter_mut().for_each(|value| *value -= mean);
            let scale = (mean_product(token, token) + EPSILON).sqrt().recip();
            let weights = self.0[0].iter().zip(&self.0[1]);
            token.iter_mut().zip(weights).for_each(|(value, (gain, bias))| *value = *value * scale * gain + bias);
        }
        tokens
    }
}

fn attention(inputs: &Table) -> TractResult<Table> {
    let (count, size) = (inputs.ncols(), WIDTH / HEADS);
    let (largest, exponentials) = (Func::ReduceMax.reduce_f32()?, Func::Softmax2.map_reduce_f32()?);
    let mut outputs = Table::zeros(WIDTH, count);
    for first in (0..WIDTH).step_by(size) {
        let [queries, keys, values] = [0, 1, 2].map(|kind| inputs.rows(kind * WIDTH + first, size));
        let mut shares = keys.transpose() * queries;
        for own in shares.as_mut_slice().chunks_mut(count) {
            // The kernel's own sum depends on where the numbers lie in memory, by its rounding.
            exponentials.run_with_params(own, largest.run(own)?)?;
            let scale = own.iter().sum::<f32>().recip();
            own.iter_mut().for_each(|share| *share *= scale);
        }
        values.mul_to(&shares, &mut outputs.rows_mut(first, size));
    }
    Ok(outputs)
}

fn gelu(values: &mut [f32]) -> TractResult<()> {
    let mut errors: Vec<f32> = values.iter().map(|value| value * std::f32::consts::FRAC_1_SQRT_2).collect();
    Func::Erf.ew_f32()?.run(&mut errors)?;
    values.iter_mut().zip(errors).for_each(|(value, error)| *value *= 0.5 * (1.0 + error));
    Ok(())
}

/// Takes a class token and a larger square of tokens to a smaller one, by bicubic interpolation as PyTorch has it.
fn resampling(from: usize, to: usize) -> Table {
    let along = Table::from_fn(from, to, |old, new| {
        match ((new as f32 + 0.5) * from as f32 / to as f32 - 0.5 - old as f32).abs() {
            near @ ..1.0 => (1.25 * near - 2.25) * near * near + 1.0,
            far @ ..2.0 => -0.75 * (far - 1.0) * (far - 2.0).powi(2),
            _ => 0.0,
        }
    });
    let mut all = along.kronecker(&along).insert_row(0, 0.0).insert_column(0, 0.0);
    all[(0, 0)] = 1.0;
    all
}
