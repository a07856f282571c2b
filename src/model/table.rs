//! Tables of numbers, and their compact form.

/// A table with a column for each item.
pub(crate) type Table = nalgebra::DMatrix<f32>;

/// A table in bytes, which count in a step of their own column's.
pub(super) struct Compact {
    pub values: Vec<i8>,
    pub steps: Vec<f32>,
}

impl Compact {
    /// A table that came from `table` gives the same bytes again.
    pub fn of(table: &Table) -> Self {
        // A step has 8 bits to spare, so that its multiples are exact.
        let step = |largest: f32| f32::from_bits((largest / 127.0).to_bits() & !0xff).max(f32::MIN_POSITIVE);
        let steps: Vec<f32> = table.column_iter().map(|column| step(column.amax())).collect();
        let values = table.map_with_location(|_, column, value| (value / steps[column]).round() as i8);
        Self { values: values.data.into(), steps }
    }

    /// There must be a step for each column of `width` values.
    pub fn table(&self, width: usize) -> Table {
        Table::from_fn(width, self.steps.len(), |row, column| {
            f32::from(self.values[column * width + row]) * self.steps[column]
        })
    }
}

/// The columns must have one length.
pub(crate) fn table_of<'a>(columns: impl Iterator<Item = &'a [f32]>) -> Table {
    let columns: Vec<&[f32]> = columns.collect();
    Table::from_vec(columns.first().map_or(0, |first| first.len()), columns.len(), columns.concat())
}

/// As a model file stores it, if it is a compact one.
pub(crate) fn rounded(table: &Table) -> Table {
    Compact::of(table).table(table.nrows())
}
