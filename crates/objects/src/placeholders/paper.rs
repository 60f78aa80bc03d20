//! A step's effects where there is no cluster to write to, as in a plan or a replay.

use berth_engine::model::{Key, Time};

use super::Effect;
use crate::catalog::Catalog;
use crate::decode::describe;
use crate::limits::PLACEHOLDERS;
use crate::names::TASK_GROUPS;
use crate::{Diagnostic, Kind, Object, Pod, decode};

pub enum PaperEffect {
    /// A new placeholder.
    Create(Box<Pod>),
    Annotate(Key, &'static str, String),
    /// End this pod, with this message.
    Fail(Key, String),
    Delete(Key),
    Warn(String),
}

impl Effect<'_> {
    /// `placeholders` counts those that have been made, which this adds to and holds to their limit.
    pub fn on_paper(
        self,
        catalog: &Catalog,
        now: Time,
        placeholders: &mut usize,
    ) -> Result<Vec<PaperEffect>, Diagnostic> {
        let key = |pod: &Pod| pod.model.key.clone();
        let annotate = |pod, (name, value)| PaperEffect::Annotate(key(pod), name, value);
        Ok(match self {
            Self::Reserve { leader, .. } if !catalog.application_of(&key(leader)).is_some_and(|it| it.reserving) => {
                Vec::new()
            }
            Self::Reserve { leader, placeholders: missing } => {
                let refuse = |why| Diagnostic::in_field(TASK_GROUPS, why).in_source(describe(Kind::Pod, &key(leader)));
                *placeholders += missing.len();
                if *placeholders > PLACEHOLDERS {
                    return Err(refuse(format!("the input asks for more than {PLACEHOLDERS} placeholders")));
                }
                let (mut decoder, mut made) = (decode::Decoder::default(), Vec::new());
                for placeholder in missing {
                    let decoded = decoder.decode(Kind::Pod, placeholder.pod().to_string().as_bytes());
                    if let Object::Pod(mut pod) = decoded.map_err(|problem| refuse(problem.to_string()))?.object {
                        pod.model.created = now;
                        made.push(PaperEffect::Create(pod));
                    }
                }
                made
            }
            Self::Mark(pod, stage) => stage.annotation().map(|it| annotate(pod, it)).into_iter().collect(),
            Self::SetClock(pod, clock) => vec![annotate(pod, clock.annotation())],
            Self::Fail(pod, message) => vec![PaperEffect::Fail(key(pod), message)],
            Self::Release(pods) => pods.into_iter().map(|pod| PaperEffect::Delete(key(pod))).collect(),
            Self::Warn { pod, message, .. } => vec![PaperEffect::Warn(format!("Pod {}: {message}", pod.model.key))],
        })
    }
}
