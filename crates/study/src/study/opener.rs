//! A second handle on an open study, through which one thread records results while another fits the model.

use crate::error::Result;
use crate::store::EventStore;
use crate::study::Study;
use crate::study_files::StudyFiles;

/// Opens further handles on a study, from [`Study::create_opener`]. They share its history as other processes would.
pub struct StudyOpener {
    study_files: StudyFiles,
    /// Identifies the history of a study in memory.
    memory_uri: Option<String>,
}

impl Study {
    /// An opener for this study. If the study is in memory, it works for as long as this handle lives.
    pub fn create_opener(&self) -> StudyOpener {
        StudyOpener { study_files: self.study_files.clone(), memory_uri: self.store.memory_uri.clone() }
    }
}

impl StudyOpener {
    /// A new handle. If the study file has a mistake, it uses the text that the opener was created with.
    pub fn open(&self) -> Result<Study> {
        let mut study_files = self.study_files.clone();
        let store = match &self.memory_uri {
            Some(uri) => EventStore::connect_in_memory(uri.clone())?,
            None => EventStore::open(&study_files.definition.path.with_extension("db"))?,
        };
        study_files.reload(&store.state, false);
        Study::new(study_files, store)
    }
}
