//! A study at one revision, with access to its model.

use indexmap::IndexMap;
use retrim_tune::{Advisor, History, Interval, LoopPlots, Setting};

use crate::error::Result;
use crate::store::StudyState;
use crate::study_files::StudyFiles;
use crate::tuning::Tuning;
use crate::validator::SettingValidator;
use crate::values::Parameters;

/// The model of a study, from [`Study::model`](crate::Study::model). It is fitted on demand, and writes no event.
pub struct StudyModel<'a> {
    pub(crate) study_files: &'a StudyFiles,
    pub(crate) state: &'a StudyState,
    pub(crate) tuning: &'a mut Tuning,
}

impl StudyModel<'_> {
    /// The modelled success rate of each setting. Parameters left out are at their start.
    pub fn predict(&mut self, settings: &[Parameters]) -> Result<Vec<Interval>> {
        let settings = self.encode_settings(settings)?;
        let (advisor, history) = self.advised();
        Ok(advisor.predict(history, &settings))
    }

    /// The same for the mean of a measurement; `None` if nothing is known of it.
    pub fn predict_measurement(
        &mut self,
        name: &str,
        settings: &[Parameters],
    ) -> Result<Option<Vec<Interval>>> {
        let (settings, index) = (
            self.encode_settings(settings)?,
            self.tuning.measurements().iter().position(|known| known.name == name),
        );
        let (advisor, history) = self.advised();
        Ok(index.and_then(|index| advisor.predict_measurement(history, index, &settings)))
    }

    /// For each setting, the mean of every measurement of which something is known.
    pub fn predict_measurements(
        &mut self,
        settings: &[Parameters],
    ) -> Result<Vec<IndexMap<String, Interval>>> {
        self.encode_settings(settings)?;
        let names = self.tuning.measurements().iter().map(|known| known.name.clone());
        let names: Vec<String> =
            names.filter(|name| !self.validator().is_measurement_changed(name)).collect();
        let mut predictions = vec![IndexMap::new(); settings.len()];
        for name in names {
            for (prediction, mean) in
                predictions.iter_mut().zip(self.predict_measurement(&name, settings)?.unwrap_or_default())
            {
                prediction.insert(name.clone(), mean);
            }
        }
        Ok(predictions)
    }

    /// The plots of each loop. Their settings are the start, `recommended`, and with `has_next_trial` that trial's.
    pub fn plot_loops(&mut self, recommended: &Parameters, has_next_trial: bool) -> Result<Vec<LoopPlots>> {
        let mut settings = self.encode_settings(&[Parameters::new(), recommended.clone()])?;
        let (advisor, history) = self.advised();
        let pending = history.pending().next().map(|index| history.trials()[index].setting.clone());
        settings.extend(pending.or_else(|| has_next_trial.then(|| advisor.next(history).trial.setting)));
        Ok(advisor.model().plot_loops(history, &settings))
    }

    fn encode_settings(&self, settings: &[Parameters]) -> Result<Vec<Setting>> {
        settings
            .iter()
            .map(|values| self.study_files.definition.changed(self.tuning.space().get_reference(), values))
            .collect()
    }

    pub(crate) fn validator(&self) -> SettingValidator<'_> {
        SettingValidator { study_files: self.study_files, state: self.state, tuning: self.tuning }
    }

    pub(crate) fn advised(&mut self) -> (&mut Advisor, &History) {
        self.tuning.advised(self.study_files)
    }
}
