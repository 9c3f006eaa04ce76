use std::sync::{Arc, Mutex};

use pipescript::pipeline::{
    Datahandler, Executor, Extensions, Item, Items, Node, Parallelizer, Pipeline, Project, RunOptions, work,
};
use pipescript::{Error, ErrorKind, Result, Value};

use crate::{lines, node, project};

const NUMBERS: &str =
    "in = {type = 'jsonl', path = 'in.jsonl'}\nout = {type = 'jsonl', path = 'out.jsonl', values = true}";

#[test]
fn closures_are_nodes() {
    let scratch = project(NUMBERS, &node("double", "in", "doubled", "$ * 2"));
    scratch.write("in.jsonl", lines(1..=3000));
    let project = Project::open(scratch.path()).unwrap();
    let over = Node::closure("over", |inputs| {
        Ok(inputs[2].compare(&inputs[1])?.filter(|order| order.is_gt()).map(|_| inputs[0].clone()))
    });
    let pipeline = project
        .pipeline("p")
        .unwrap()
        .with_node(over.with_input(["in", "params:least", "doubled"]).with_output(["out"]));
    let mut options = RunOptions::default();
    options.variables.set("least", 5996);
    let report = project.run(&pipeline, &options).unwrap();
    assert_eq!(scratch.read("out.jsonl"), "2999\n3000\n");
    let counts = Vec::from_iter(report.nodes.iter().map(|node| (&*node.name, node.items_in, node.items_out)));
    assert_eq!(counts, [("double", 3000, 3000), ("over", 3000, 2)]);
    options.parallelizer = Some(Parallelizer::Processes);
    assert!(project.run(&pipeline, &options).unwrap_err().message().contains("is a closure"));
}

#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Vec<Item>>>);

impl Datahandler for Memory {
    fn read(&self) -> Result<Items> {
        Ok(Box::new(self.0.lock().unwrap().clone().into_iter().map(Ok)))
    }

    fn write(&self, items: Items) -> Result<()> {
        *self.0.lock().unwrap() = items.collect::<Result<_>>()?;
        Ok(())
    }
}

#[test]
fn a_datahandler_reads_keyed_items_and_is_written_only_on_success() {
    let scratch = project("from = {type = 'memory'}\nto = {type = 'memory'}", "");
    let item = |key: &str, data: i64| Item { key: key.into(), data: data.into() };
    let memory = Memory(Arc::new(Mutex::new(vec![item("a", 1), item("b", 2)])));
    let shared = memory.clone();
    let extensions = Extensions::default().with_datahandler("memory", move |_, _| Ok(shared.clone()));
    let project = Project::open(scratch.path()).unwrap().with_extensions(extensions);
    let run = |node: Node| {
        project.run(
            &Pipeline::new("built").with_node(node.with_input(["from"]).with_output(["to"])),
            &RunOptions::default(),
        )
    };
    let picky =
        Node::closure(
            "n",
            |inputs| if inputs[0] == Value::Int(2) { Err(Error::data("two")) } else { Ok(Some(Value::Null)) },
        );
    assert!(run(picky).unwrap_err().to_string().ends_with("two\n  at: item b"));
    run(Node::script("n", "$ * 10")).unwrap();
    assert_eq!(*memory.0.lock().unwrap(), [item("a", 10), item("b", 20)]);
}

/// Does every task twice at once, and keeps them to do again when the run is over.
#[derive(Default)]
struct Twice(Mutex<Vec<String>>);

impl Executor for Twice {
    fn workers(&self) -> Result<usize> {
        Ok(2)
    }

    fn execute(&self, task: &str, _: &dyn Fn() -> Result<()>) -> Result<()> {
        self.0.lock().unwrap().push(task.into());
        std::thread::scope(|scope| {
            scope.spawn(|| work(task, &Extensions::default()).unwrap());
            work(task, &Extensions::default())
        })
    }
}

#[test]
fn a_task_is_a_reference_that_can_be_done_twice_or_late() {
    let scratch =
        project(&NUMBERS.replace("'in.jsonl'", "'in/*.jsonl', partitioned = true"), &node("n", "in", "out", "sum"));
    (1..=5).for_each(|n| drop(scratch.write(&format!("in/{n}.jsonl"), lines([n * 1_000_001; 2]))));
    let (project, twice) = (Project::open(scratch.path()).unwrap(), Arc::new(Twice::default()));
    project
        .run(&project.pipeline("p").unwrap(), &RunOptions { executor: Some(twice.clone()), ..RunOptions::default() })
        .unwrap();
    assert_eq!(scratch.read("out.jsonl"), lines((1..=5).flat_map(|n| [n * 1_000_001, n * 2_000_002])));
    let before = crate::files(scratch.path());
    assert_eq!(twice.0.lock().unwrap().len(), 5);
    for task in twice.0.lock().unwrap().iter() {
        assert!(!task.contains("000001"));
        assert_eq!(work(task, &Extensions::default()).unwrap_err().kind(), ErrorKind::Io);
    }
    assert_eq!(crate::files(scratch.path()), before);
}
