//! The interpreter survives, and refuses bad input in a documented way.

use stdfuzz_case::{Content, Ending, Exception, Role, printable};

use crate::{Hit, Symptom, Trial, Verdict, site};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let mut hits = Vec::new();
    if let Ending::Died { how, stderr } = &trial.python.ending {
        let said = stderr.lines().find(|line| line.contains("Sanitizer") || line.contains("Fatal"));
        let detail = format!("{how}: {}", printable(said.unwrap_or(stderr).trim()));
        let hit = Hit::new(Symptom::InterpreterDied, detail).at(how.clone());
        // How freed memory ends a process varies from run to run.
        hits.push(match trial.role {
            Role::Starves => hit.caused_by("an object is used after an allocation failed"),
            _ => hit,
        });
    }
    let from_members = trial.python.members.iter().filter_map(|member| match &member.content {
        Content::Refused(exception) => Some(exception),
        _ => None,
    });
    let raised = match &trial.python.ending {
        Ending::Raised(exception) => Some(exception),
        _ => None,
    };
    hits.extend(
        from_members.chain(raised).find(|exception| !exception.documented).map(undocumented),
    );
    match trial.reference.map(|reference| &reference.ending) {
        Some(Ending::Died { how, stderr }) => {
            hits.push(Hit::new(
                Symptom::ReferenceFault,
                format!("{how}: {}", printable(stderr.trim())),
            ));
        }
        Some(ending @ Ending::Unresponsive) => {
            hits.push(Hit::new(Symptom::ReferenceFault, ending.describe()));
        }
        _ => {}
    }
    Verdict::or_agree(hits.into_iter().map(Verdict::from).collect())
}

fn undocumented(exception: &Exception) -> Hit {
    let detail = format!("{} in {}", exception.describe(), site(&exception.chain, 1));
    let kind = printable(&exception.kind);
    Hit::new(Symptom::UndocumentedException, detail).caused_by(&kind).about(kind)
}
