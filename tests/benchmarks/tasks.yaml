questions:
  - name: emotional_reactions
    kind: choice
    about: reply
    options:
      - {name: None, definition: The reply does not do this at all.}
      - {name: Weak, definition: The reply hints at warmth or concern.}
      - {name: Strong, definition: The reply says what its writer feels for the seeker.}
  - name: emotional_reactions_rationale
    kind: span
    role: supporter
    when: {question: emotional_reactions, is: [Weak, Strong]}
    options: [{name: Rationale, definition: Words of warmth or concern for the seeker.}]
  - name: explorations
    kind: choice
    about: reply
    options:
      - {name: None, definition: The reply does not do this at all.}
      - {name: Weak, definition: The reply asks a general question.}
      - {name: Strong, definition: The reply asks about a feeling or event that it names.}
  - name: explorations_rationale
    kind: span
    role: supporter
    when: {question: explorations, is: [Weak, Strong]}
    options: [{name: Rationale, definition: Words that invite the seeker to say more.}]
  - name: therapist_behaviour
    kind: choice
    about: turn
    options:
      - {name: question, definition: The therapist asks something.}
      - {name: reflection, definition: The therapist says back what the client meant or felt.}
      - {name: therapist_input, definition: The therapist gives information or advice.}
      - {name: other, definition: A greeting or a murmur of assent.}
  - name: positive_frames
    kind: multi
    about: reply
    options:
      - {name: growth, definition: A hardship is a chance to learn.}
      - {name: impermanence, definition: A hardship will pass.}
      - {name: neutralizing, definition: Harsh words give way to plain ones.}
      - {name: optimism, definition: It looks at what is good.}
      - {name: self_affirmation, definition: The writer speaks of their own strengths.}
      - {name: thankfulness, definition: The writer gives thanks.}
  - name: seeker_problem
    kind: choice
    options:
      - {name: academic pressure, definition: "The seeker is under strain from school, exams or studies."}
      - {name: breakup with partner, definition: A romantic relationship has ended.}
      - {name: job crisis, definition: "The seeker has lost a job, or has trouble at work."}
      - {name: ongoing depression, definition: The seeker has felt low for a long time.}
      - {name: problems with friends, definition: "The seeker has fallen out with a friend, or feels let down by friends."}
  - name: seeker_emotion
    kind: choice
    options:
      - {name: anger, definition: The seeker is angry or annoyed.}
      - {name: anxiety, definition: The seeker is worried or stressed.}
      - {name: depression, definition: The seeker feels low and hopeless.}
      - {name: disgust, definition: The seeker is revolted by something.}
      - {name: fear, definition: The seeker is afraid.}
      - {name: sadness, definition: The seeker is sad about a loss.}
  - name: counselling_quality
    kind: choice
    options:
      - {name: high, definition: "The counsellor listens, reflects and draws out the client's own reasons."}
      - {name: low, definition: "The counsellor lectures, warns or tells the client what to do."}
  - name: support_strategy
    kind: choice
    about: turn
    options:
      - {name: Question, aliases: [Questions], definition: The supporter asks about the problem.}
      - {name: Restatement or Paraphrasing, definition: The supporter repeats the seeker's point in other words.}
      - {name: Reflection of feelings, definition: The supporter names what the seeker feels.}
      - {name: Self-disclosure, definition: The supporter tells of a like experience of their own.}
      - {name: Affirmation and Reassurance, definition: The supporter praises or encourages the seeker.}
      - {name: Providing Suggestions, definition: The supporter suggests something to do.}
      - {name: Information, definition: The supporter gives facts or resources.}
      - {name: Others, aliases: [Other, Greeting], definition: "A greeting, a farewell or small talk."}
  - {name: better, kind: preference}
