# Model-labelled: a language model chose these words and their dimensions.
# An `after_feel` word names a feeling only after that verb: "I feel lost", but not "I was lost".
- dimensions: sadness negative
  adjectives: >-
    sad unhappy depressed miserable heartbroken devastated sorrowful gloomy melancholy melancholic glum
    tearful dejected despondent crushed gutted homesick wistful bereft mournful saddened disheartened
    demoralized demoralised discouraged
  after_feel: >-
    down low blue broken awful terrible horrible bad worse crappy shitty lousy rotten dead heavy wretched
    defeated
  nouns: >-
    sadness sorrow grief depression misery unhappiness heartache pain loss
- dimensions: sadness negative
  adjectives: >-
    lonely lonesome isolated unloved unwanted friendless
  after_feel: >-
    alone invisible abandoned forgotten excluded ignored neglected disconnected distant alienated
    rejected unheard unimportant unappreciated misunderstood detached
  nouns: >-
    loneliness isolation
- dimensions: sadness negative
  adjectives: >-
    numb apathetic unmotivated drained exhausted weary
  after_feel: >-
    empty hollow tired flat lifeless emotionless indifferent unfulfilled
  nouns: >-
    emptiness numbness apathy exhaustion
- dimensions: sadness fear negative
  adjectives: >-
    hopeless helpless suicidal desperate distraught distressed overwhelmed
  after_feel: >-
    lost trapped stuck powerless doomed weak fragile vulnerable suffocated
  nouns: >-
    hopelessness despair helplessness anguish distress doom desperation
- dimensions: sadness disgust negative
  adjectives: >-
    ashamed embarrassed humiliated mortified remorseful regretful
  after_feel: >-
    worthless useless pathetic stupid dumb ugly inadequate inferior unworthy guilty unlovable selfish
    foolish incompetent insignificant unattractive pointless
  nouns: >-
    shame guilt embarrassment regret remorse worthlessness humiliation
- dimensions: sadness anger negative
  adjectives: >-
    upset bitter resentful
  after_feel: >-
    hurt betrayed cheated used wronged
  nouns: >-
    resentment bitterness betrayal
- dimensions: sadness surprise negative
  adjectives: >-
    disappointed dismayed disillusioned
  nouns: >-
    disappointment
- dimensions: fear negative
  adjectives: >-
    scared afraid frightened terrified fearful petrified panicked panicky paranoid intimidated insecure
  after_feel: >-
    unsafe threatened uncomfortable awkward shy
  nouns: >-
    fear terror panic insecurity paranoia
- dimensions: fear anticipation negative
  adjectives: >-
    anxious worried nervous stressed uneasy apprehensive restless concerned
  after_feel: >-
    tense jittery pressured unsure uncertain
  nouns: >-
    anxiety worry dread stress nervousness unease
- dimensions: fear disgust surprise negative
  adjectives: >-
    horrified appalled
  nouns: >-
    horror
- dimensions: anger negative
  adjectives: >-
    angry mad furious annoyed irritated irritable frustrated pissed enraged livid agitated grumpy
    outraged exasperated infuriated
  after_feel: >-
    offended insulted disrespected hostile
  nouns: >-
    anger rage frustration irritation annoyance fury
- dimensions: anger disgust negative
  adjectives: >-
    jealous envious hateful
  after_feel: >-
    hated judged
  nouns: >-
    jealousy envy hate hatred contempt
- dimensions: disgust negative
  adjectives: >-
    disgusted repulsed revolted
  after_feel: >-
    disgusting gross dirty sick nauseous violated
  nouns: >-
    disgust revulsion
- dimensions: negative
  adjectives: >-
    bored
  after_feel: >-
    weird strange off uninterested meh
  nouns: >-
    boredom
- dimensions: surprise negative
  adjectives: >-
    confused shocked bewildered baffled stunned conflicted puzzled
  after_feel: >-
    torn
  nouns: >-
    confusion shock
- dimensions: surprise
  adjectives: >-
    surprised astonished startled
  nouns: >-
    surprise
- dimensions: joy surprise positive
  adjectives: >-
    amazed
  after_feel: >-
    amazing incredible
  nouns: >-
    awe
- dimensions: joy positive
  adjectives: >-
    happy happier glad joyful cheerful delighted elated ecstatic overjoyed pleased euphoric amused
  after_feel: >-
    good great better wonderful fantastic awesome alive free fine okay ok alright normal lucky
  nouns: >-
    joy happiness pleasure delight euphoria
- dimensions: joy anticipation positive
  adjectives: >-
    excited thrilled eager enthusiastic
  after_feel: >-
    motivated inspired energetic energized productive
  nouns: >-
    excitement enthusiasm motivation
- dimensions: joy anticipation trust positive
  adjectives: >-
    hopeful optimistic
  after_feel: >-
    positive encouraged determined
  nouns: >-
    hope optimism
- dimensions: joy trust positive
  adjectives: >-
    grateful thankful proud content satisfied fulfilled relieved
  after_feel: >-
    loved blessed appreciated valued accepted wanted supported understood connected accomplished
  nouns: >-
    love gratitude pride relief satisfaction contentment affection
- dimensions: trust positive
  adjectives: >-
    calm relaxed confident
  after_feel: >-
    peaceful safe secure comfortable strong brave stable
  nouns: >-
    peace confidence comfort
- dimensions: anticipation
  adjectives: >-
    curious impatient
  nouns: >-
    anticipation curiosity
- dimensions: joy sadness positive
  adjectives: >-
    nostalgic
  nouns: >-
    nostalgia
- dimensions: sadness trust positive
  adjectives: >-
    sympathetic
  after_feel: >-
    sorry
  nouns: >-
    sympathy empathy compassion pity
- dimensions: sadness negative
  adjectives: >-
    sadder lonelier
