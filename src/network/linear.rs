//! A fully connected layer, on tract's kernel for this processor.

use nalgebra::DVector;
use tract_data::prelude::{DatumType, Tensor, TractError, TractResult};
use tract_linalg::MmmDispatch;
use tract_linalg::mmm::{AsInputValue, FusedSpec, MMMInputValue, MatMatMul, Query};

use crate::model::Table;

pub(super) struct Linear {
    kernel: Box<dyn MatMatMul>,
    packing: usize,
    weights: Box<dyn MMMInputValue>,
    bias: DVector<f32>,
}

impl Linear {
    /// `weights` has a row for each of the bias's numbers, one after the other. The kernel is the best for so many tokens.
    pub fn new(weights: &[f32], bias: Vec<f32>, tokens: usize) -> TractResult<Self> {
        let (outputs, inputs) = (bias.len(), weights.len() / bias.len());
        let query = Query::plain(DatumType::F32, Some(outputs), Some(inputs), Some(tokens));
        let query = Query { allow_extractor: false, store: Some(DatumType::F32), ..query };
        let (kernel, packing, _) = MmmDispatch::native().pick(&query).ok_or_else(|| TractError::msg("no kernel"))?;
        let weights = Tensor::from_shape(&[outputs, inputs], weights)?;
        let weights = kernel.packings()[packing].0.prepare_one(&weights, 1, 0)?;
        Ok(Self { kernel, packing, weights, bias: bias.into() })
    }

    /// A token is a column.
    pub fn apply(&self, tokens: &Table) -> TractResult<Table> {
        let (count, outputs) = (tokens.ncols(), self.bias.len());
        let input = Tensor::from_shape(&[count, self.weights.k()], tokens.as_slice())?;
        let input = self.kernel.packings()[self.packing].1.prepare_one(&input, 1, 0)?;
        let (a, b) = (AsInputValue::Borrowed(&*self.weights), AsInputValue::Borrowed(&*input));
        let mut output = Tensor::zero::<f32>(&[count, outputs])?;
        // SAFETY: both operands are packed for this kernel with one depth, and the output has the product's shape.
        unsafe {
            let store = self.kernel.c_view(Some(1), Some(0)).wrap(&mut output.view_mut());
            let steps = [FusedSpec::AddMatMul { a, b, packing: self.packing }, FusedSpec::Store(store)];
            self.kernel.run(outputs, count, &steps)?;
        }
        let mut output = Table::from_column_slice(outputs, count, output.view().as_slice()?);
        for token in output.as_mut_slice().chunks_mut(outputs) {
            token.iter_mut().zip(self.bias.as_slice()).for_each(|(value, bias)| *value += bias);
        }
        Ok(output)
    }
}
