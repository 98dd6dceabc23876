"""Imports every module of this app that declares a job, or registers with a hook or a registry."""

import modelserve.active_learning.cold_start
import modelserve.active_learning.prelabels
import modelserve.active_learning.ranking
import modelserve.active_learning.replay_job
import modelserve.emotion_naming.build_set
import modelserve.emotion_naming.fill_blanks
import modelserve.judges.runs
import modelserve.measures.base
import modelserve.responders.evaluation.exam
import modelserve.responders.evaluation.replies
import modelserve.responders.generating
import modelserve.responders.simulation.job
import modelserve.responders.tuning.checkpoints
import modelserve.responders.tuning.job
import modelserve.training.borrowing
import modelserve.training.erasure
import modelserve.training.job
import modelserve.training.rescoring
import modelserve.training.scheduling
import modelserve.training.scoreboard
import modelserve.workers.selfcheck
