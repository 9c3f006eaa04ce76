//! Nested data as the columns of a table.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::data::{Batch, Column, PerShape, Text, Value};

/// What a batch holds at one path, objects aside: those have leaves of their own.
pub(crate) struct Leaf {
    /// The keys that lead here. Empty for the data itself.
    pub path: Vec<Text>,
    /// Never records, and `null` for the rows that have nothing here.
    pub column: Column,
    first_row: usize,
}

impl Leaf {
    /// The first of `rows` rows that is not `null`.
    pub fn first_filled(&self, rows: usize) -> Option<usize> {
        (self.first_row..rows).find(|&row| !self.column.is_null(row))
    }
}

/// The name of the column for a path: `d`, or `a.b`.
pub(super) fn name(path: &[Text]) -> Text {
    match path {
        [] => "d".into(),
        [key] => key.clone(),
        _ => path.iter().map(Text::as_str).collect::<Vec<_>>().join(".").into(),
    }
}

/// The leaves of a batch's data, in the order in which its rows first show them.
pub(crate) fn leaves(batch: &Batch) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    split(&batch.data, batch.len(), Vec::new(), &mut leaves);
    leaves.sort_by_key(|leaf| leaf.first_row);
    leaves
}

/// [`leaves`] for a table whose cells have types.
#[cfg(feature = "parquet")]
pub(crate) fn typed_leaves(batch: &Batch) -> Vec<Leaf> {
    let typed = |leaf: Leaf| Leaf { column: leaf.column.spelled(), ..leaf };
    leaves(batch).into_iter().map(typed).collect()
}

fn split(column: &Column, rows: usize, path: Vec<Text>, leaves: &mut Vec<Leaf>) {
    match column {
        Column::Records(records) if !records.keys.is_empty() => {
            for (key, column) in records.keys.iter().zip(&records.columns) {
                split(column, rows, below(&path, key), leaves);
            }
        }
        _ if !column.has_objects(rows) => leaves.push(Leaf { path, column: column.clone(), first_row: 0 }),
        _ => {
            let (values, mut root, mut found) = (column.view(rows), Node::at(path), Vec::new());
            (0..rows).for_each(|row| root.add(&values[row], row, rows, &mut found));
            let leaf = |(path, first_row, values): Found| Leaf { path, column: values.into(), first_row };
            leaves.extend(found.into_iter().map(leaf));
        }
    }
}

fn below(path: &[Text], key: &Text) -> Vec<Text> {
    path.iter().chain([key]).cloned().collect()
}

/// A leaf in the making: its path, its first row and its values.
type Found = (Vec<Text>, usize, Vec<Value>);

/// A path that some row has.
#[derive(Default)]
struct Node {
    path: Vec<Text>,
    leaf: Option<usize>,
    children: IndexMap<Text, Node, RandomState>,
    /// The child for each key, which saves objects of a known shape the look-ups.
    shapes: PerShape<Vec<usize>>,
}

impl Node {
    fn at(path: Vec<Text>) -> Self {
        Self { path, ..Self::default() }
    }

    fn add(&mut self, value: &Value, row: usize, rows: usize, found: &mut Vec<Found>) {
        let Value::Object(object) = value else { return self.set(value.clone(), row, rows, found) };
        if object.keys().is_empty() {
            return self.set(Value::Null, row, rows, found);
        }
        let child = |key: &Text| {
            let entry = self.children.entry(key.clone());
            let child = entry.index();
            entry.or_insert_with(|| Self::at(below(&self.path, key)));
            child
        };
        let children = self.shapes.of(object.keys()).get_or_insert_with(|| object.keys().iter().map(child).collect());
        for (&child, value) in children.iter().zip(object.values()) {
            self.children[child].add(value, row, rows, found);
        }
    }

    fn set(&mut self, value: Value, row: usize, rows: usize, found: &mut Vec<Found>) {
        let leaf = *self.leaf.get_or_insert_with(|| {
            found.push((self.path.clone(), row, vec![Value::Null; rows]));
            found.len() - 1
        });
        found[leaf].2[row] = value;
    }
}
