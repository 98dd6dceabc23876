"""Made-up details for the `masking` benchmark, in two sets that share no name and no sentence.

The masks are developed on `DEVELOPMENT` only. In a pattern, # is any digit, N is a digit from 2 to 9, and
{first}, {last} and {word} are drawn from the set's lists. {lower} is a first name in lower case. A pattern that brings
its own sentence has the detail between << and >>.
"""

from typing import NamedTuple


class Forms(NamedTuple):
    seed: int
    # Parted by spaces.
    first_names: str
    last_names: str
    words: str
    # By kind: the patterns of a detail, and the sentences that it is put in.
    details: dict[str, tuple[list[str], list[str]]]


def _lists(patterns, sentences):
    return patterns.split("|"), sentences.split("|")


DEVELOPMENT = Forms(
    seed=1,
    first_names=(
        "Sarah Tom Priya Kofi Mateo Aisha Wei Olga Jamal Niamh Hannah Luke Yuki Fatima Diego Chloe Ravi Ingrid "
        "Tariq Megan Josh Amara Sven Leila Grace Bill Keisha Minh Dmitri Becky Callum Zainab Rosa Ethan Thandi"
    ),
    last_names=(
        "Okonjo Whitlock Ramanathan Castellano Brandt Nakagawa Haddad Kowalczyk Pemberton Tran Mbeki Lindgren "
        "O'Rourke Baker Fernandes Cho Ashworth-Lee Young Petrenko McAllister"
    ),
    words="quietowl blue_fern tea4two Night-Heron moss",
    details={
        "phones": _lists(
            "N##-555-01##|(N##) 555-01##|N##.555.01##|N##55501##|+1 N## 555 01##|07700 900###|07700900###|"
            "+44 7700 900###|020 7946 0###|+61 491 570 ###|555-01##|+33 6 39 98 ## ##|1-N##-555-01##|"
            "N##-555-01## N##-555-01##|+91 9#### #####|0491 570 ###|N## 555 01##|(N##)555-01##|"
            "+1N##55501##|+1 (N##) 555-01##|N##/555-01##|N## - 555 - 01##|07700-900-###|0113 496 0###|"
            "(0161) 496 0###|+44(0)7700 900###|0044 7700 900###|+353 20 91# ####|+49 30 23125 ###|"
            "06 39 98 ## ##|(02) 5550 ####|9#### #####|07700 900###, 07700 900###|N##\u2013555\u201301##|"
            "1 N## 555 01##|+27 82 ### ####|N##-555 01##|(N##)-555-01##|+1-N##-555-01##|+1.N##.555.01##|"
            "1N##55501##|N##555-01##|001 N## 555 01##|07700 900 ###|+447700900###|0117-496-0###|"
            "(020) 7946 0###|0808 157 0###|+44 (0) 131 496 0###|0491570###|+61 2 5550 ####|06.39.98.##.##|"
            "030 23125###|+64 21 ### ####|+234 80# ### ####|+91-9#########|N##-555-01##/N##-555-01##|"
            "N##.555.01## x##",
            "Call me on {}.|my number is...{}|{} if you want to talk|Text {}, any time.|({})|It's {}!|"
            "cell:{}|You can reach me at {} after six.|hmu {}|Her line was {}; she never picks up.|"
            'whatsapp\u2026{}|Try this one-{}|"{}"|ph#{}|I keep getting calls from {}?|'
            "Please ring {} before you do anything.|He gave me {} but I am scared.|dm me or try {}|"
            "Here you go: {}|I blocked {} yesterday.|[{}]|mum's is {}...|it's\u2014{}|Is {} still yours?|"
            "*{}*",
        ),
        "emails": _lists(
            "{first}.{last}@example.com|{word}##@example.org|{first}+{word}@mail.example.co.uk|"
            "{first}\\_{last}@example.net|{word} at example dot com|{word}[at]example[dot]org|"
            "{first}{last}@EXAMPLE.COM|{word}.##@students.example.edu|{first}-{word}@example.com.au|"
            "{word}\\_##@example.io|{first} (at) example (dot) net|{word} @ example.com|"
            "{first}_{last}@example.de|{first}##@example.com|{last}.{first}@uni.example.ac.uk|"
            "{word}@sub.example.org|{first}.x.{last}@Example.Net|{first}(at)example.com|"
            "{first} AT example DOT org|{first}\\_##@example.ca",
            "Write to {}.|email:{}|it is...{}|<{}>|{} is where I am|Mail me ({}) whenever.|mailto:{}|"
            "I'm on\u2026{}|She used '{}' for it.|contact={};|Send it to {} please|[{}]|mine is\u2014{}|"
            "Try {}...|Was it {}?|*{}*",
        ),
        "links": _lists(
            "https://example.com/{word}?id=##|www.example.org/{first}|Facebook.com/{first}.{word}|"
            "youtu.be/x##Qz|discord.gg/{word}|{first}-writes.example.com|http://example.net/a\\_{word}|"
            "HTTPS://Example.org/u/{first}#top|instagram.com/{word}|t.me/{first}##|bit.ly/3x##Zq|"
            "m.facebook.com/profile.php?id=########|{first}##.example.co.uk|linktr.ee/{word}|"
            "https://example.com/wiki/{first}_(diary)|WWW.EXAMPLE.NET/{word}|twitch.tv/{first}\\_##|"
            "https://www.example.com/watch?v=##xY&t=#s|tiktok.com/@{first}##|Twitter.com/{first}_##|"
            "imgur.com/a/Zx##q|{first}.example.org|http://example.org:8080/{word}|wa.me/447700900###|"
            "vimeo.com/########|docs.example.com/d/#a#B/edit?usp=sharing|www.{first}##.example",
            "See {}.|look...{}|[here]({})|My page: {}, if you like|**{}**|It is all at {}!|blog:{}|"
            'I wrote it up ({}).|here\u2026{}|<{}>|"{}" is mine|I posted it on {} last night.|[{}]|'
            "watch\u2014{}|Try {}...|Have you seen {}?|source: {}",
        ),
        "names": _lists(
            "u/{word}##|/u/{first}_##|U/{word}|u/{first}\\_{word}|@{first}_##|@{first}.x##|{first}#N###|"
            "u/{first}-{word}|/U/{word}##|u/\\_{first}\\_|@{first}{last}|@\\_{first}##|@{first}.{first}|"
            "reddit.com/user/{word}|{first}##N#N###|u/{first}{last}|/u/{word}-##|U/{first}##|"
            "u/{first}\\_{last}\\_##|@{first}|@{first}\\_{last}|@{first}.##|{first}_###N###",
            "Ask {}.|thanks {}!|({})|{} said the same|it was...{}|DM {} about it.|cc:{}|"
            "Shout-out to {}, who listened.|*{}*|I'm\u2026{}|I talked to {} last night.|[{}]|"
            "credit\u2014{}|Try {}...|Are you {}?|@mods {} is spamming",
        ),
        "people": _lists(
            "{first}|{first}|{first} {last}|{first} {last}",
            "My name is {}.|I told {} about it.|{} left me last week.|My friend {} does not know.|Thanks, {}.|"
            "I miss {} so much.|It was {}'s idea.|Hi {}, how are you?|me and {} had a fight",
        ),
        "places": _lists(
            "Leeds|Tucson|Nairobi|New South Wales|Ohio|Galway|Pune|Milton Keynes",
            "I live in {}.|We moved to {} last year.|Nobody here in {} cares.",
        ),
        "organisations": _lists(
            "Walmart|Harlow College|Brightwell Logistics|St Anne's Hospital|Deloitte",
            "I work at {}.|{} let me go.|I started at {} in the spring.",
        ),
        "birthdates": _lists(
            "1#/0N/199#|March N, 198#|Nth of June 199#|199#-0N-1#|0N.1#.198#|Oct Nth 199#|"
            "1# February 200#|N/1#/9#",
            "I was born on {}.|DOB: {}|My birthday is {}.|My date of birth is {}.|b-day {}|"
            "I was born in a storm on {}.",
        ),
        "addresses": _lists(
            "N# Alder Road|N## N. Birch Ave, Apt N|N# Mill Close|N## willow street",
            "I live at {}.|Come to {} tonight.",
        ),
    },
)

HELD_OUT = Forms(
    seed=2,
    first_names=(
        "Emily Jake Ananya Kwame Santiago Mariam Jing Katya DeShawn Siobhan Rachel Owen Haruto Noor Carlos Zoe "
        "Arjun Freya Omar Lauren Tyler Chidi Lars Yasmin Faith Rob Latoya Linh Pavel Katie Angus Imani Lucia "
        "Noah Sipho Jess Brandon Mei Hassan Molly"
    ),
    last_names=(
        "Adeyemi Thackeray Venkatesan Villalobos Richter Morimoto Mansour Wisniewski Hargreaves Pham Dlamini "
        "Sorensen O'Leary Cook Carvalho Kwon Fenwick-Shaw Long Bondarenko MacIntyre"
    ),
    words="rainyotter lost_again 3amthoughts SadPanda kestrel",
    details={
        "phones": _lists(
            "N##-555-01##|N## 555-01##|(N##) 555 01##|N##55501##|+1(N##)555-01##|1 (N##) 555-01##|"
            "+1 N##-555-01##|N##-55501##|(N##) 55501##|N##-555-01## ext ###|(N##) 555-01## Ext. N#|"
            "07700 90 0# ##|0770 090 0###|077009 00###|+44 07700 900###|+44 77 0090 0###|447700900###|"
            "0151 4960###|028 9018 0###|(01632) 960###|08# ### ####|+353 (0)87 ### ####|04## ### ###|"
            "+614########|(08) 7010 ####|02# ### ####|+91 8#########|7####-#####|09#########|"
            "+63 9## ### ####|080########|+254 7## ######|07# ### ####|+92 3## #######|+65 8### ####|"
            "01#-### ####|0171/39200##|+49 176 040690##|06-########|+34 6## ### ###|34# ### ####|"
            "+55 (21) 9####-####|55 #### ####|+971 5# ### ####|13# #### ####|+48 5##-###-###|070-### ## ##|"
            "+7 9## ###-##-##|N## five five five 01##|area code <<N##, then 555-01##>>|"
            "im in denmark so its <<2# ## ## ##>>|the landline at my nans is <<496 0###>>",
            "if it gets bad tonight im on {}|heres my cell {} dont be a stranger|"
            "{} - that's my sister, she knows|whatsapp only pls {}|"
            "He keeps texting from a new one, {}, and I can't sleep.|"
            "The clinic left a voicemail to ring back on {}.|ok its {} \U0001f642|save this: {}|"
            "Can someone call my dad?? {}|u can txt me {} whenever|Her work phone ({}) just rings out.|"
            "sorry typo, {}*",
        ),
        "emails": _lists(
            "{lower}{last}##@example.com|{lower}.{last}19##@example.co.uk|{word}@example.fr|"
            "{lower}_{word}@example.com.br|j.{last}@nhs.example.net|s#######@student.example.edu.au|"
            "{first}.{last}@Example.com|{lower}-{lower}@t-example.de|##########@example.cn|"
            "{lower}+support@example.me|{lower}##@example.co.in|{word}##@example.con|"
            "{lower}.{last}@examplecom|{lower}##@example..com|{lower}{last} @ example.co.za|"
            "{lower}## (at) example.org|{word} [AT] example [DOT] com|{lower}{last} at example dot net|"
            "{lower}.{lower}##[at]example.ie|{lower}{last}@ example .com|"
            "its just my name, <<{lower} {last} at example dot com>>, no spaces|"
            "my gmail is <<{lower}.{last}##>>",
            "you can email me if thats easier {}|My counsellor's address is {} but she never replies.|"
            "{} <- thats me|I sent the form to {}, was that wrong?|pls send the worksheet to {} thx|"
            "He made a new account ({}) to get round the block.|e-mail - {}|"
            "Use {}. My parents read the other one.",
        ),
        "links": _lists(
            "https://www.example.com/r/grief/comments/#x##ab/{word}/?utm_source=share&utm_medium=ios_app|"
            "https://youtu.be/Qw##_z-#Lk?si=aB#c|instagram.com/{lower}.{word}?igsh=MW##eA==|"
            "vm.tiktok.com/ZM#x##/|https://chat.example.com/K#f##Qp|discord.com/invite/x#Y##|"
            "gofund.me/#a##f#|open.spotify.com/playlist/#Hq##z|{lower}{last}.example.com|"
            "{lower}s-recovery.example.net/20##/0N/day-one.html|www.{lower}-therapy.example|"
            "Www.example.co.nz/{lower}|example.ie/support|example.org.au|"
            "x.com/{lower}_##/status/##########|linkedin.com/in/{lower}-{last}-##a#|"
            "meet.example.com/abc-defg-hij|us0Nweb.example.us/j/##########?pwd=Zk#|tinyurl.com/y#{lower}|"
            "pin.it/#Xy##|https://example.de/hilfe/gespr\u00e4ch-{lower}|maps.app.goo.gl/Tz##q|"
            "archiveofourown.org/users/{word}|http//example.com/{lower}|example(dot)com/{lower}##|"
            "{lower}{last}.art|snapchat.com/add/{lower}##|example.com/~{lower}/poems",
            "i wrote about it here {} if anyone cares|This is the group I meant: {}|"
            "{} this helped me a lot|She posted the photos on {}, everyone saw.|join us!! {}|Is {} a scam?|"
            "(my old one was {})|made this for him \u2764\ufe0f{}|It's on {}.I can't look at it.",
        ),
        "names": _lists(
            "@{lower}{last}|@{lower}.{word}|@its{lower}##|@{lower}__x|@_{lower}.{lower}_|@##{lower}|"
            "@The{first}Show|@{lower}.example.social|@xX{first}Xx|u/{word}_{word}|u/Throwaway-{first}-####|"
            "/u/{lower}{last}##|u/throwRA\\_{lower}##|u/-{first}-|{word}#N###|{first}.x#N###|"
            "snap me <<{lower}_x##>>|my discord is <<{word}>> if u wanna talk|on ig im <<{lower}.{last}>>|"
            "Telegram - <<{first}_{last}>>|his gamertag was <<{first}Slayer##>>|"
            "she goes by <<{lower}{lower}##>> on there|insta: <<{lower}{last}>>|hmu on kik <<{word}##>>",
            "{} thank you, I needed that|im {} over there, say hi|Has anyone heard from {}?|"
            "Please block {}, he sent me awful things.|edit: what {} said|"
            "my ex ({}) keeps viewing my stories|+1 to {}'s advice|follow {} \U0001f49b",
        ),
        "people": _lists(
            "{first}|{first}|{first} {last}|{first} {last}",
            "I'm {}, by the way.|Then {} stopped answering.|My therapist, {}, is away.|I can't forgive {}.|"
            "Hang in there {}!|My ex {} keeps texting.|I stayed at {}'s place.|Do you think {} hates me?|"
            "Everyone calls me {}.|I had dinner with {} yesterday.|{} was the only one who listened.",
        ),
        "places": _lists(
            "Swindon|Boise|Lagos|British Columbia|Vermont|Dundee|Cebu|San Antonio",
            "I grew up near {}.|There is no help in {}.|She flew back to {} without me.",
        ),
        "organisations": _lists(
            "Costco|Redfield Academy|Norcott Insurance|Lakeside Medical Center|Accenture",
            "My boss at {} shouts.|I got an offer from {}.|I dropped out of {} last month.",
        ),
        "birthdates": _lists(
            "1#-0N-199#|1# Sept 198#|December 1#th, 200#|0N/2#/198#",
            "Born {}, still here.|Date of birth - {}|{} is my birthday.|She was born {}.",
        ),
        "addresses": _lists(
            "N### Juniper Boulevard|Flat N, N# Orchard Terrace|N## W Nth St|N# chapel lane",
            "My address is {}.|They found him outside {} on Friday.",
        ),
    },
)
