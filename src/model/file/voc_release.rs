//! Imports the star models of voc-release5, which stores them as a grammar over shared blocks of weights.

use crate::files::mat::{self, Value};
use crate::model::{CELL_SIZE, CHANNELS, Component, Filter, FilterRef, MAX_COMPONENTS, MAX_PARTS, Part, StarModel};

type Parsed<T> = Result<T, String>;

/// A root whose deformation costs at least this never moves.
const FIXED_COST: f32 = 100.0;

pub(super) fn parse(bytes: &[u8]) -> Parsed<StarModel> {
    let file = mat::parse(bytes)?;
    let source = file.field("model").map_err(|_| "the MAT file has no variable named \"model\"")?;
    if source.field("blocks").is_err() {
        return Err("this is a model of voc-release4 or earlier; only voc-release5 models are read".into());
    }
    if source.field("type")?.text() != "M" {
        return Err("this is a grammar model; only voc-release5's mixtures of star models are read".into());
    }
    let features = source.field("features")?;
    let [cell_size] = numbers(source, "sbin")?;
    if cell_size != CELL_SIZE as f32 {
        return Err(format!("its cells have {cell_size} pixels; only {CELL_SIZE} is supported"));
    }
    let [bias_feature] = numbers(features, "bias")?;
    let mut grammar = Grammar { source, bias_feature, blocks: Vec::new(), filters: Vec::new() };
    let rules = grammar.rules(index(source, "start")?)?;
    let mut components = Vec::<Component>::new();
    // One past the limit is enough for validation to refuse the model.
    for (number, rule) in rules.iter().enumerate().take(MAX_COMPONENTS + 1) {
        let mut component = grammar.component(rule)?;
        let twin = FilterRef { mirrored: !component.root.mirrored, ..component.root };
        component.mirror_of = components.iter().position(|other| other.root == twin);
        component.box_regression = box_regression(source, number);
        components.push(component);
    }

    let mut model = StarModel::new(source.field("class")?.text(), grammar.filters, components);
    let ([rows, columns], [threshold]) = (numbers(source, "maxsize")?, numbers(source, "thresh")?);
    model.padding = [columns as u32, rows as u32];
    model.interval = numbers::<1>(source, "interval")?[0] as u32;
    model.extra_octave = numbers(features, "extra_octave")? != [0.0];
    // The stored threshold keeps 95% of the training positives, and with them a lot of clutter.
    model.threshold = model.threshold.max(threshold);
    model.recall_threshold = model.recall_threshold.min(threshold);
    model.provenance.insert("source".into(), "voc-release5".into());
    Ok(model)
}

struct Grammar<'a> {
    source: &'a Value,
    bias_feature: f32,
    /// The block that each of `filters` came from.
    blocks: Vec<usize>,
    filters: Vec<Filter>,
}

impl<'a> Grammar<'a> {
    fn entry(&self, table: &str, index: usize) -> Parsed<&'a Value> {
        self.source.field(table)?.items().get(index).ok_or_else(|| format!("\"{table}\" has no entry {index}"))
    }

    fn rules(&self, symbol: usize) -> Parsed<&'a [Value]> {
        Ok(self.entry("rules", symbol)?.items())
    }

    fn weights<const N: usize>(&self, rule: &Value, name: &str) -> Parsed<[f32; N]> {
        numbers(self.entry("blocks", index(rule.field(name)?, "blocklabel")?)?, "w")
    }

    fn component(&mut self, rule: &Value) -> Parsed<Component> {
        let [offset] = self.weights(rule, "offset")?;
        // Roots never use the first octave, which has no finer one for their parts.
        let [_, finest, coarser] = self.weights(rule, "loc")?;
        let mut members = Vec::new();
        let symbols = rule.field("rhs")?.numbers().iter().zip(rule.field("anchor")?.items());
        for (&symbol, anchor) in symbols.take(MAX_PARTS + 2) {
            let &[x, y, octaves] = anchor.numbers() else { return Err("an anchor is malformed".into()) };
            if octaves != members.len().min(1) as f64 {
                return Err("only parts at twice the root's resolution are supported".into());
            }
            let (filter, deformation) = self.member((symbol as usize).wrapping_sub(1))?;
            members.push(Part::new(
                (members.len() as u32).saturating_sub(1),
                filter,
                [x as i32, y as i32],
                deformation,
            ));
        }
        let (root, parts) = members.split_first().ok_or("a component has no root")?;
        let [rows, columns] = numbers(rule, "detwindow")?;
        let is_window = self.filters[root.filter.index].size == [columns as u32, rows as u32]
            && root.anchor == [0, 0]
            && numbers(rule, "shiftwindow")? == [0.0, 0.0];
        if !is_window || root.deformation[0].min(root.deformation[2]) < FIXED_COST {
            return Err("only roots that are fixed to the detection window are supported".into());
        }
        let mut component = Component::new(root.filter, self.bias_feature * offset + coarser, parts.to_vec());
        component.finest_octave_bias = finest - coarser;
        Ok(component)
    }

    /// The filter and the deformation cost that a symbol on a component's right-hand side stands for.
    fn member(&mut self, symbol: usize) -> Parsed<(FilterRef, [f32; 4])> {
        match self.rules(symbol)? {
            [] => Ok((self.filter(symbol)?, [FIXED_COST, 0.0, FIXED_COST, 0.0])),
            [rule] if self.weights(rule, "offset")? == [0.0] && self.weights(rule, "loc")? == [0.0; 3] => {
                let mut deformation: [f32; 4] = self.weights(rule, "def")?;
                if numbers(rule.field("def")?, "flip")? != [0.0] {
                    deformation[1] = -deformation[1];
                }
                Ok((self.filter(index(rule, "rhs")?)?, deformation))
            }
            _ => Err("only parts with one filter and no bias of their own are supported".into()),
        }
    }

    fn filter(&mut self, symbol: usize) -> Parsed<FilterRef> {
        let filter = self.entry("filters", index(self.entry("symbols", symbol)?, "filter")?)?;
        let (block, mirrored) = (index(filter, "blocklabel")?, numbers(filter, "flip")? != [0.0]);
        if let Some(index) = self.blocks.iter().position(|&known| known == block) {
            return Ok(FilterRef { index, mirrored });
        }
        let [rows, columns] = numbers(filter, "size")?.map(|side| side as u16 as usize);
        let weights = self.entry("blocks", block)?.field("w")?.numbers();
        if weights.len() != rows * columns * CHANNELS {
            return Err(format!("a filter does not have {CHANNELS} features a cell"));
        }
        self.blocks.push(block);
        self.filters.push(Filter::from_fn([columns as u32, rows as u32], |x, y| {
            std::array::from_fn(|channel| weights[y + rows * (x + columns * channel)] as f32)
        }));
        Ok(FilterRef { index: self.filters.len() - 1, mirrored })
    }
}

fn box_regression(source: &Value, component: usize) -> Option<[Vec<f32>; 4]> {
    let entry = source.field("bboxpred").ok()?.items().get(component)?;
    let edge = |name| Some(entry.field(name).ok()?.numbers().iter().map(|&weight| weight as f32).collect());
    Some([edge("x1")?, edge("y1")?, edge("x2")?, edge("y2")?])
}

fn numbers<const N: usize>(value: &Value, name: &str) -> Parsed<[f32; N]> {
    let numbers: [f64; N] = value.field(name)?.numbers().try_into().map_err(|_| format!("\"{name}\" is malformed"))?;
    Ok(numbers.map(|number| number as f32))
}

/// A 1-based index, as a 0-based one.
fn index(value: &Value, name: &str) -> Parsed<usize> {
    Ok((numbers::<1>(value, name)?[0] as usize).wrapping_sub(1))
}
