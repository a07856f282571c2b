//! Filters and tables as the tensors of a model file.

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::Parsed;
use crate::model::table::Compact;
use crate::model::{CHANNELS, Filter, Table};

struct Tensor {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Writer {
    /// Of the names that are added next.
    pub prefix: String,
    tensors: Vec<Tensor>,
}

/// One class's tensors.
pub(super) struct Reader<'a> {
    pub tensors: &'a SafeTensors<'a>,
    pub prefix: String,
}

pub(super) fn damaged(error: SafeTensorError) -> String {
    format!("the file is cut off, damaged or not a model ({error})")
}

fn filter_name(index: usize) -> String {
    format!("filter.{index}")
}

fn steps_name(table: &str) -> String {
    format!("{table}.steps")
}

impl Writer {
    fn add<T: Pod>(&mut self, name: &str, dtype: Dtype, shape: &[usize], values: &[T]) {
        let name = format!("{}{name}", self.prefix);
        self.tensors.push(Tensor { name, dtype, shape: shape.into(), bytes: cast_slice(values).into() });
    }

    pub fn filters(&mut self, filters: &[Filter]) {
        for (index, Filter { size: [columns, rows], cells }) in filters.iter().enumerate() {
            self.add(&filter_name(index), Dtype::F32, &[*rows as usize, *columns as usize, CHANNELS], cells);
        }
    }

    pub fn table(&mut self, name: &str, table: &Table) {
        self.add(name, Dtype::F32, &[table.ncols(), table.nrows()], table.as_slice());
    }

    pub fn compact_table(&mut self, name: &str, table: &Table) {
        let Compact { values, steps } = Compact::of(table);
        self.add(name, Dtype::I8, &[table.ncols(), table.nrows()], &values);
        self.add(&steps_name(name), Dtype::F32, &[steps.len()], &steps);
    }

    /// Records of numbers of one type, each a row.
    pub fn records<T: Pod>(&mut self, name: &str, dtype: Dtype, records: &[T]) {
        self.add(name, dtype, &[records.len(), 8 * size_of::<T>() / dtype.bitsize()], records);
    }

    pub fn finish(&self, key: &str, header: String) -> Result<Vec<u8>, SafeTensorError> {
        let views = self
            .tensors
            .iter()
            .map(|Tensor { name, dtype, shape, bytes }| Ok((name, TensorView::new(*dtype, shape.clone(), bytes)?)));
        safetensors::serialize(
            views.collect::<Result<Vec<_>, SafeTensorError>>()?,
            Some([(key.into(), header)].into_iter().collect()),
        )
    }
}

impl Reader<'_> {
    fn find(&self, name: &str) -> Result<TensorView<'_>, SafeTensorError> {
        self.tensors.tensor(&format!("{}{name}", self.prefix))
    }

    /// The shape, with no side of 0, and the values.
    fn read<T: Pod, const N: usize>(&self, name: &str, dtype: Dtype) -> Parsed<([usize; N], Vec<T>)> {
        let tensor = self.find(name).map_err(damaged)?;
        match <[usize; N]>::try_from(tensor.shape()) {
            Ok(shape) if tensor.dtype() == dtype && !shape.contains(&0) => {
                Ok((shape, pod_collect_to_vec(tensor.data())))
            }
            _ => Err(format!("\"{name}\" is not a tensor of {dtype} in {N} dimensions")),
        }
    }

    pub fn filters(&self) -> Parsed<Vec<Filter>> {
        let filter = |name: String| match self.read(&name, Dtype::F32)? {
            ([rows, columns, CHANNELS], cells) => {
                Ok(Filter { size: [columns, rows].map(|side| side.try_into().unwrap_or(u32::MAX)), cells })
            }
            _ => Err(format!("\"{name}\" does not have {CHANNELS} channels")),
        };
        (0..).map(filter_name).take_while(|name| self.find(name).is_ok()).map(filter).collect()
    }

    pub fn table(&self, name: &str) -> Parsed<Table> {
        self.read(name, Dtype::F32).map(|([items, width], values)| Table::from_vec(width, items, values))
    }

    pub fn records<T: Pod>(&self, name: &str, dtype: Dtype) -> Parsed<Vec<T>> {
        match self.read(name, dtype)? {
            ([count, width], records) if width * dtype.bitsize() == 8 * size_of::<T>() && records.len() == count => {
                Ok(records)
            }
            _ => Err(format!("\"{name}\" has rows of the wrong length")),
        }
    }

    pub fn compact_table(&self, name: &str) -> Parsed<Table> {
        match (self.read(name, Dtype::I8)?, self.read(&steps_name(name), Dtype::F32)?) {
            (([items, width], values), ([count], steps)) if count == items => {
                Ok(Compact { values, steps }.table(width))
            }
            _ => Err(format!("\"{name}\" does not have a step for each item")),
        }
    }
}
