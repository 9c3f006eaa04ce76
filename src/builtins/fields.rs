//! Setting, removing and choosing an object's fields.

use crate::Result;
use crate::data::{Column, Fields, Keys, Object, PerShape, Text, Types, Value};
use crate::engine::*;

pub(super) fn all() -> Vec<Transform> {
    let of_objects =
        |transform: Transform| transform.stateless().types(Types::OBJECT.or_null(), Types::OBJECT.or_null());
    let record = r#"[{"a": 1, "b": 2}]"#;
    vec![
        of_objects(Transform::operator(
            "set",
            "The object with a field set: in its old place, or else last.",
            |args| {
                let key = args.text(0)?;
                Ok(replacing(args, vec![key.clone()], Edit::Set(Keys::new(vec![key]))))
            },
        ))
        .argument(Argument::constant("key"))
        .argument(Argument::value("value"))
        .keywords(&["add", "assign", "column", "update"])
        .example(r#"set("c", .a + .b)"#, record, r#"[{"a": 1, "b": 2, "c": 3}]"#),
        of_objects(Transform::operator("del", "The object without a field.", |args| {
            let key = args.text(0)?;
            args.facts.builds = false;
            Ok(replacing(args, vec![key.clone()], Edit::Delete(key)))
        }))
        .argument(Argument::constant("key"))
        .keywords(&["drop", "remove", "delete"])
        .example(r#"del("a")"#, record, r#"[{"b": 2}]"#),
        of_objects(Transform::operator(
            "pick",
            "An object of just these fields, in this order. One that is not there is null.",
            pick,
        ))
        .argument(Argument::constant("key").repeated())
        .keywords(&["select", "project", "columns", "cut"])
        .example(r#"pick("b")"#, record, r#"[{"b": 2}]"#),
        of_objects(Transform::operator(
            "merge",
            "The object with all fields of another set. Null adds nothing.",
            |args| {
                Ok(match args.chain(0).and_then(|other| other.facts().keys) {
                    Some(keys) => replacing(args, keys.to_vec(), Edit::Merge),
                    None => Body::operator(Reshape::new(Edit::Merge)),
                })
            },
        ))
        .argument(Argument::value("object"))
        .keywords(&["combine", "extend", "update"])
        .example("merge({b: .b * 10, c: 3})", record, r#"[{"a": 1, "b": 20, "c": 3}]"#),
    ]
}

fn replacing(args: &mut Arguments, keys: Vec<Text>, edit: Edit) -> Body {
    (args.usage, args.facts.kept) = (Usage::replacing(keys.clone()), Kept::AllBut(keys));
    Body::operator(Reshape::new(edit))
}

fn pick(args: &mut Arguments) -> Result<Body> {
    let keys = (0..args.len()).map(|position| args.text(position)).collect::<Result<indexmap::IndexSet<_>>>()?;
    let keys = Vec::from_iter(keys);
    args.usage =
        Usage::reading(Fields { whole: false, named: keys.iter().map(|key| (key.clone(), Fields::all())).collect() });
    (args.facts.kept, args.facts.builds) = (Kept::Only(keys.clone()), false);
    Ok(Body::operator(Reshape::new(Edit::Pick(Keys::new(keys)))))
}

#[derive(Clone)]
enum Edit {
    /// The one key, whose value is the argument.
    Set(Keys),
    /// The argument is an object of fields to set.
    Merge,
    Delete(Text),
    Pick(Keys),
}

/// Applies an edit. Where each field comes from is worked out once for all objects of a shape.
#[derive(Clone)]
struct Reshape {
    edit: Edit,
    plans: PerShape<Plan>,
    no_keys: Keys,
}

#[derive(Clone)]
struct Plan {
    /// The keys of the fields to set.
    added: Keys,
    keys: Keys,
    /// Each field's position in the input followed by the fields to set. One past those is `null`.
    sources: Vec<usize>,
}

impl Plan {
    fn new(edit: &Edit, input: &Keys, added: &Keys) -> Self {
        let names: Vec<Text> = match edit {
            Edit::Pick(keys) => keys.to_vec(),
            Edit::Delete(key) => input.iter().filter(|&name| name != key).cloned().collect(),
            _ => input.iter().chain(added.iter().filter(|name| input.position(name).is_none())).cloned().collect(),
        };
        let source =
            |name| added.position(name).map(|at| input.len() + at).or(input.position(name)).unwrap_or(usize::MAX);
        Self { added: added.clone(), sources: names.iter().map(source).collect(), keys: Keys::new(names) }
    }

    fn apply<T: Clone + Default>(&self, input: &[T], added: &[T]) -> (Keys, Vec<T>) {
        let field = |&source: &usize| input.get(source).or_else(|| added.get(source - input.len())).cloned();
        (self.keys.clone(), self.sources.iter().map(|source| field(source).unwrap_or_default()).collect())
    }
}

impl Reshape {
    fn new(edit: Edit) -> Self {
        Self { edit, plans: PerShape::default(), no_keys: Keys::default() }
    }

    /// The edited keys and fields, which are values or columns. `merged` is the argument of `merge`, taken apart.
    fn edit<T: Clone + Default>(
        &mut self,
        (keys, fields): (&Keys, &[T]),
        args: &[T],
        merged: Option<(&Keys, &[T])>,
    ) -> (Keys, Vec<T>) {
        let (added, values) = match &self.edit {
            Edit::Set(key) => (key, args),
            _ => merged.unwrap_or((&self.no_keys, &[])),
        };
        let (plan, plan_anew) = (self.plans.of(keys), || Plan::new(&self.edit, keys, added));
        plan.take_if(|plan| plan.added != *added);
        plan.get_or_insert_with(plan_anew).apply(fields, values)
    }

    fn edit_value(&mut self, input: &Value, arg: &Value) -> Result<Value> {
        let Some(object) = members(input)? else { return Ok(Value::Null) };
        let merged = if let Edit::Merge = self.edit { members(arg)? } else { None };
        let (keys, values) = self.edit(object, std::slice::from_ref(arg), merged);
        Ok(Object::new(keys, values).into())
    }
}

fn members(value: &Value) -> Result<Option<(&Keys, &[Value])>> {
    match value {
        Value::Object(object) => Ok(Some((object.keys(), object.values()))),
        Value::Null => Ok(None),
        other => Err(other.unexpected("an object")),
    }
}

impl Operator for Reshape {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let len = stamps.len();
        let merged = match (&self.edit, args) {
            (Edit::Merge, [Column::Records(other)]) => Some(Some((&other.keys, &other.columns[..]))),
            (Edit::Merge, _) => None,
            _ => Some(None),
        };
        let (Column::Records(records), Some(merged)) = (input, merged) else {
            return each_row(scope, stamps, input, args, |row| {
                self.edit_value(row.data(), row.args().next().unwrap_or(&Value::Null))
            });
        };
        let (keys, columns) = self.edit((&records.keys, &records.columns), args, merged);
        Partial::whole(Column::records(keys, columns.iter().map(|column| column.nested(len)).collect()), len)
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }
}
