title: Therapist and client behaviours (BOLT)
description: Lists every behaviour in each therapist and client turn, for therapy dialogues with a human or an AI therapist.
source: After arXiv 2401.00820
unit: turn
guidelines: |
  Label the turn in question, using earlier turns only to understand it. Choose **every** behaviour
  that you could point to in its words; long turns often have two or three. Choose None when there is
  nothing to point to. Record what happens, not whether it is good therapy.

  ## Hard cases: therapist

  - **A reflection** gives back something that the client said or implied. The therapist's own opinion
    is not one, even if it begins "It sounds as if".
  - **Needs or values?** A need is something that the client lacks or wants. A value is something that
    they believe matters.
  - **Questions** are sorted by the answer that they seek: an event, a view or a feeling. Advice with
    a question mark is Problem-Solving.
  - **Problem-Solving or Planning?** Offering ideas is Problem-Solving. Settling what the client will
    do, and when or how, is Planning.
  - **Normalizing or Psychoeducation?** "Many people feel this" normalises. Explaining why they do is
    Psychoeducation.

  ## Hard cases: client

  - **An event told with feeling** takes both Sharing Experiences and an emotion label. Do not infer
    an emotion from the event alone.
  - **Ambivalence** can take both the Changing and the Sustaining label.
  - **Agreeing is not insight.** Choose Gained Insights only when the client shows that they see
    something new.
questions:
  - name: therapist_behaviour
    prompt: What does the therapist do in this turn?
    help: Choose all that apply.
    kind: multi
    role: therapist
    options:
      - name: Reflections on Needs
        definition: Gives back something that the client lacks or longs for.
        examples: ["You need an hour in the day that belongs to you."]
      - name: Reflections on Emotions
        definition: Gives back a feeling that the client has stated or implied.
        examples: ["You were hurt that he didn't ring."]
      - name: Reflections on Values
        definition: Gives back a principle or priority that matters to the client.
        examples: ["Keeping your word counts for a lot with you."]
      - name: Reflections on Consequences
        definition: Gives back what the client's behaviour or situation has led to.
        examples: ["So the late nights are costing you your mornings with the children."]
      - name: Reflections on Conflicts
        definition: Gives back a pull between two of the client's wishes, feelings or duties.
        examples: ["You want to go, and you can't bear to leave her alone."]
      - name: Reflections on Strengths
        definition: Gives back an ability, effort or resource that the client has shown.
        examples: ["You kept turning up, even in the worst week."]
      - name: Questions on Experiences
        definition: Asks what happened, or what the client does.
        examples: ["What happened when you got home?"]
      - name: Questions on Perspectives
        definition: Asks how the client sees something, or invites another way of seeing it.
        examples: ["What do you make of that?", "How might it look from her side?"]
      - name: Questions on Emotions
        definition: Asks what the client feels or felt.
        examples: ["What do you feel as you tell me this?"]
      - name: Problem-Solving
        definition: Offers or works through possible ways to deal with a problem.
        examples: ["One way would be to leave your phone downstairs."]
      - name: Planning
        definition: Settles specific steps that the client will take.
        examples: ["So you'll ring the surgery on Monday, before work."]
      - name: Normalizing
        definition: Tells the client that their experience is common or understandable.
        examples: ["Plenty of new parents feel exactly that."]
      - name: Psychoeducation
        definition: Explains how a condition, a treatment or the mind works.
        examples: ["Avoiding something brings quick relief, which teaches the fear to stay."]
      - name: None
        exclusive: true
        definition: The turn shows none of these behaviours.
        examples: ["Come in, have a seat.", "Mm-hmm."]
  - name: client_behaviour
    prompt: What does the client do in this turn?
    help: Choose all that apply.
    kind: multi
    role: client
    options:
      - name: Changing Unhealthy Behavior
        definition: Shows a wish, plan or effort to change a harmful behaviour.
        examples: ["I've deleted the betting apps."]
      - name: Sustaining Unhealthy Behavior
        definition: Defends a harmful behaviour, or shows that they mean to carry on with it.
        examples: ["A bottle of wine a night never hurt anyone."]
      - name: Sharing Negative Emotions
        definition: Expresses a painful feeling, such as sadness, fear, anger or shame.
        examples: ["I'm dreading the weekend."]
      - name: Sharing Positive Emotions
        definition: Expresses a pleasant feeling, such as relief, pride, hope or joy.
        examples: ["I was actually proud of myself."]
      - name: Sharing Experiences
        definition: Tells of an event or circumstance in their life.
        examples: ["We moved in with my parents after the flood."]
      - name: Gained Insights
        definition: Shows a new understanding of themselves or their situation.
        examples: ["Oh. I pick the fight so that I'm the one who leaves first."]
      - name: None
        exclusive: true
        definition: The turn shows none of these behaviours.
        examples: ["Sorry, could you say that again?", "Thursday is fine."]
