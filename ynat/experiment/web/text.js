// Everything that participants read, and the few choices that go with it. Translate this file and
// save it as UTF-8. `ynat task` never replaces it. Words in {braces} are filled in; all is plain text.
// A text that is missing here is taken from default-text.js.
const TEXT = {
  language: "en",
  title: "Y-navigation task",

  keys: { L: "c", D: "v", R: "b" },
  // true prints each circle's points and uses colours that colour-blind people can tell apart.
  // The paper's participants saw shades of green and red alone.
  showValues: false,
  // Where to send people at the end when not on JATOS, such as Prolific's or SONA's completion link.
  // It may contain {participant}.
  completionUrl: "",

  // Where participants should send their file, such as an e-mail address.
  contact: "",

  // Put the wording that your ethics committee approved here. An empty list, [], leaves a page out.
  consent: [
    "This is a study of how people make decisions. It records your moves and their timing, your answers, and when you leave this window.",
    "Taking part is voluntary. You can stop at any time by closing the page. What you played until then may be kept.",
  ],
  agree: "I agree to take part",
  decline: "I do not agree",
  declined: ["You have chosen not to take part. You can close this page."],
  debriefing: ["That was all. This study asks whether people repeat a path just because they took it before."],

  proceed: "Continue (space bar)",
  proceedByTouch: "Continue",
  askId: ["Please type the participant code that you were given."],
  start: "Start",
  welcome: [
    "Welcome! In this game you steer a figure across a grid and collect circles.",
    "A short training comes first, then two practice blocks, then the {blocks} blocks that count.",
    "If you close or reload this page, you can carry on where you left off, in the same browser. A round that is under way is then lost.",
  ],
  resumed: ["Welcome back. You will carry on where you left off."],
  whose: "Participant {participant}, visit {session}",
  someoneElse: "That is not me",
  otherTab: ["The experiment is now running in another tab or window. Please close this one."],
  notSaved: "This browser is not saving your progress. Please don't close or reload the page.",
  training: [
    [
      "You start in the centre and make four moves.",
      "{L} moves up and to the left, {D} moves down, and {R} moves up and to the right.",
      "You can't leave the grid or enter a field twice. Try it now. There is no hurry.",
    ],
    [
      "Each field holds a circle. You collect its points when you enter it.",
      "Some circles add points and others take points away. The darker the circle, the more. The exact number varies a little each time.",
      "The centre shows your last circle, and your points so far are at the top left.",
    ],
    [
      "Each round has a goal, shown at the top left. Choose your four moves so that the sum of their points comes as close to the goal as you can.",
      "Hitting the goal earns a reward of {maxReward}. Each point too many or too few costs {costPerPoint}.",
    ],
    [
      "Four fields are grey. They form one path, which you may take or not.",
      "Before each round, the centre shows how many points this path gives on average.",
    ],
    [
      "In some blocks, the grey path sometimes earns a bonus on top of its reward. No other path does.",
      "In those blocks, the number in the centre is blue. A blue bar shows that you got the bonus.",
    ],
  ],
  // The questions come again until all are answered rightly. An empty list, [], leaves them out.
  checkIntro: ["Some quick questions, to make sure that the rules are clear."],
  checkAgain: [
    "Not quite. Remember: you make four moves, and the points of all four circles are added up.",
    "The closer that sum is to the goal, the higher your reward. The grey path is just one of the paths that you can take.",
  ],
  check: [
    {
      question: "What earns the highest reward?",
      options: ["Collecting as many points as I can", "A sum of points that is close to the goal", "A last circle that is close to the goal"],
      answer: "A sum of points that is close to the goal",
    },
    {
      question: "What is true of the grey path?",
      options: ["I must take it", "It is always the best", "I may take it or not"],
      answer: "I may take it or not",
    },
  ],
  practice: [
    "Practice block {block} of {blocks}. It does not count yet.",
    "From now on, rounds follow each other on their own. You have {seconds} seconds for your four moves, or you earn nothing.",
  ],
  main: ["The practice is over. Every reward counts from here on.", "You now have {seconds} seconds for your four moves."],
  nextBlock: ["Block {block} of {blocks} is next, on a new grid.", "Your total reward is {total}. Rest for as long as you like."],
  bonusBlock: "In this block, the grey path can earn a bonus.",
  plainBlock: "This block has no bonus.",
  forcedBlock: ["Some rounds show a numbered path. In those, simply follow the numbers from 1 to 4. That earns {forcedReward}."],

  goal: "Goal",
  sum: "Points",
  reward: "Reward",
  bonus: "Bonus",
  total: "Total reward",
  illegal: "You can't move there. Choose another move.",
  followPath: "Please follow the numbers.",
  tooSlow: "Too slow!",
  moveNames: { L: "↖ Up-left", D: "↓ Down", R: "↗ Up-right" },

  sending: ["Sending your data. Please keep this page open."],
  sent: ["Thank you! Your total reward is {total}. Your data has been sent."],
  downloaded: ["Thank you! Your total reward is {total}.", "Your data was downloaded as a file. Please send it to the researchers."],
  uploadFailed: "Your data could not be sent to the server.",
  writeTo: "Their address is {contact}",
  alreadyFinished: ["This run is already finished."],
  nextParticipant: "Next participant",
  nextVisit: "Same participant, next visit",
  download: "Download the file again",
  retry: "Try sending again",
  finish: "Finish",
};
