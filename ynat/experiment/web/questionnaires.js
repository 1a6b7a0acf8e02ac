// Your own jsPsych trials. `ynat task` never replaces this file.
// Each function returns a timeline. The plugins jsPsychSurveyLikert, jsPsychSurveyMultiChoice, jsPsychSurveyText and
// jsPsychHtmlButtonResponse are loaded. For another, put its file in this folder and name it in `plugins`.
// Each answer becomes a column of the data, under its question's `name`, or else under the trial's `data: { name }`.
const QUESTIONNAIRES = {
  plugins: [],

  // After the consent, and before the training.
  before: (jsPsych) => [
    // { type: jsPsychSurveyText, questions: [{ prompt: "How old are you?", name: "age", required: true }] },
  ],

  // After the last block, and before the debriefing.
  after: (jsPsych) => [],
};
