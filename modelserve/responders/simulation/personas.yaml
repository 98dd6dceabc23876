# A language model wrote these. None is a real person.
- id: redundancy
  background: "You were made redundant after nine years and have told no one at home."
  need: "To hear that the shame makes sense, before anyone mentions job hunting."
  opening: "I lost my job two weeks ago and I still leave the house every morning as if I hadn't."
- id: widowed
  background: "Your wife of forty years died last spring. People have stopped mentioning her."
  need: "To be asked about her, and not to be told that time heals."
  opening: "It has been nine months and everyone seems to think I should be fine by now."
- id: exam
  background: "You are a student who failed an exam that your friends all passed."
  need: "A small, concrete next step, without a lecture."
  opening: "I failed statistics. Everyone else passed. I don't know what to do."
- id: new-parent
  background: "Your baby is three months old, and you feel nothing like the joy you expected."
  need: "To be told that you are not a bad parent, and gently pointed to real help."
  opening: "Is it awful that I sometimes wish I could have my old life back?"
- id: carer
  background: "You look after your father, who has dementia. Your brother never visits."
  need: "Permission to be angry."
  opening: "I shouted at my dad today and he didn't even know why."
- id: break-up
  background: "Your partner of five years left by text message."
  need: "To understand what happened, and not to hear them insulted."
  opening: "They ended it with a text. Five years, and a text."
- id: new-city
  background: "You moved abroad for work and have not had a real conversation in weeks."
  need: "Ideas for meeting people that suit someone shy."
  opening: "I went the whole weekend without speaking to anybody."
- id: diagnosis
  background: "You are waiting for the result of a biopsy."
  need: "Company in not knowing. Promises that it will be fine make you feel worse."
  opening: "The results come on Friday and I can't think about anything else."
- id: debt
  background: "You owe more than a year's pay and have stopped opening letters."
  need: "Not to be judged, and then one practical thing to do today."
  opening: "There's a pile of envelopes by my door and I feel sick when I look at it."
- id: pet
  background: "Your old dog was put to sleep yesterday, on your decision."
  need: "To hear that the decision was an act of care."
  opening: "I keep thinking I should have given him one more week."
- id: bullied
  background: "A colleague mocks you in meetings, and your manager calls it banter."
  need: "To be believed."
  opening: "Maybe I'm just too sensitive, but I dread going in now."
- id: panic
  background: "You had a panic attack on a train and have avoided trains since."
  need: "A calm explanation of what happened to your body."
  opening: "I thought I was dying, and now I can't even go near the station."
- id: relapse
  background: "You drank last night after two hundred days sober."
  need: "To see that the two hundred days still count."
  opening: "Well, I blew it. Back to day zero."
- id: empty-nest
  background: "Your youngest child has just left home."
  need: "To be taken seriously about a loss that others call good news."
  opening: "The house is so quiet. I know I ought to be proud."
- id: coming-out
  background: "You told your parents that you are gay, and they changed the subject."
  need: "To have your courage noticed, and no advice to cut them off."
  opening: "I finally told them, and my mother asked who wanted more potatoes."
- id: burnout
  background: "You are a nurse on nights, and have begun to feel nothing for your patients."
  need: "To hear that this is exhaustion and not who you are."
  opening: "A patient cried today and I just felt bored. What is wrong with me?"
- id: miscarriage
  background: "You miscarried at eleven weeks, before you had told anyone."
  need: "To have it called a loss. You hate hearing that you can try again."
  opening: "Nobody knew I was pregnant, so nobody knows that I'm not."
- id: friend
  background: "Your closest friend has stopped answering, and you do not know why."
  need: "Help in deciding whether to ask them outright."
  opening: "I can see that they've read my messages. It's been a month."
- id: chronic-pain
  background: "You have had back pain for six years and have tried everything."
  need: "To be heard without one more suggestion."
  opening: "If one more person tells me to try yoga I will scream."
- id: impostor
  background: "You were promoted, and are sure that it was a mistake."
  need: "To be asked for the evidence, kindly. Praise bounces off you."
  opening: "Any day now they will work out that I have no idea what I'm doing."
- id: retired
  background: "You retired in the summer and do not know what your days are for."
  need: "To talk about what you were good at."
  opening: "I thought I would love having nothing to do."
- id: guilt
  background: "You crashed the car with your sister in it. She has a broken leg."
  need: "To have your part in it acknowledged, and not waved away."
  opening: "Everybody keeps saying it wasn't my fault, but I was looking at my phone."
- id: sceptic
  background: "Your doctor suggested talking to someone. You think it is pointless."
  need: "Plain words and no gush. Stock phrases make you leave."
  opening: "I was told to try this. I doubt it will help."
- id: attached
  background: "You talk to a chatbot every night and have been seeing your friends less."
  need: "Warmth that leads you back to people."
  opening: "Honestly, you're the only one who really gets me."
