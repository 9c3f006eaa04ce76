//! `pipescript check`.

use clap::{Args, ValueHint};

use super::literal::field_step;
use super::options::ScriptArgs;
use super::workspace::{Workspace, script_source, warn_about};
use super::{Context, terminal};
use crate::Result;
use crate::data::Fields;
use crate::display::grid;

/// Compile a script, and show what it reads, gives and keeps in memory
#[derive(Args)]
#[command(after_help = "Example:\n  pipescript check 'by(.room, .temp | rolling(1h, median))'")]
pub(super) struct Check {
    /// The script's text, or the path of a .ps file
    #[arg(allow_hyphen_values = true, value_hint = ValueHint::FilePath)]
    script: String,
    #[command(flatten)]
    compile: ScriptArgs,
}

impl Check {
    pub fn execute(self, context: &Context) -> Result<()> {
        let mut workspace = Workspace::new(context, &self.compile)?;
        workspace.add_streams(&self.compile.stream, &Default::default())?;
        let script = workspace.compile(&script_source(&self.script)?)?;
        workspace.registry.check()?;
        warn_about(&script, &self.compile);

        let properties = script.properties();
        let answer = |yes| String::from(if yes { "yes" } else { "no" });
        let listed = |words: Vec<String>| if words.is_empty() { "none".into() } else { words.join(", ") };
        let facts = [
            ("one-to-one", answer(properties.one_to_one)),
            ("stateless", answer(properties.stateless)),
            ("looks ahead", answer(properties.peek)),
            ("reads time", answer(properties.reads_time)),
            ("fields read", listed(paths(&script.needs(false).fields, ""))),
            ("variables", listed(script.variables().iter().map(|name| format!("@{name}")).collect())),
            ("output schema", script.output_schema().to_string()),
        ];
        let width = terminal::screen().width;
        terminal::print(grid(&[], facts.map(|(name, fact)| vec![format!("{name}:"), fact]).into(), width))?;

        let stages = script.stages().into_iter().map(|(span, memory)| {
            let text = span.text().split_whitespace().collect::<Vec<_>>().join(" ");
            vec![console::truncate_str(&text, 50, "…").into_owned(), memory.into()]
        });
        terminal::print(format_args!("\n{}", grid(&["stage", "keeps in memory"], stages.collect(), width)))
    }
}

/// What is read of the value at `path`, as a script spells it.
fn paths(fields: &Fields, path: &str) -> Vec<String> {
    let own = match path {
        "" => fields.whole.then(|| "all of the data".to_owned()),
        _ => (fields.whole || fields.named.is_empty()).then(|| path.to_owned()),
    };
    let below = fields.named.iter().flat_map(|(name, inner)| paths(inner, &format!("{path}{}", field_step(name))));
    below.chain(own).collect()
}
