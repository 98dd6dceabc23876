"""Made-up details for the `masking` benchmark, in two sets that share no name and no sentence.

The masks are developed on `DEVELOPMENT` only. In a pattern, # is any digit, N is a digit from 2 to 9, and
{first}, {last} and {word} are drawn from the set's lists.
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
    words="sleepyfox grey_cloud 2tired Paper-Moon wren",
    details={
        "phones": _lists(
            "N##-555 01##|(N##)-555-01##|+1-N##-555-01##|+1.N##.555.01##|1N##55501##|N##555-01##|"
            "001 N## 555 01##|07700 900 ###|+447700900###|0117-496-0###|(020) 7946 0###|0808 157 0###|"
            "+44 (0) 131 496 0###|0491570###|+61 2 5550 ####|06.39.98.##.##|030 23125###|"
            "+64 21 ### ####|+234 80# ### ####|+91-9#########|N##-555-01##/N##-555-01##|"
            "N##.555.01## x##",
            "Please ring {} before you do anything.|He gave me {} but I am scared.|dm me or try {}|"
            "Here you go: {}|I blocked {} yesterday.|[{}]|mum's is {}...|it's\u2014{}|"
            "Is {} still yours?|*{}*",
        ),
        "emails": _lists(
            "{first}##@example.com|{last}.{first}@uni.example.ac.uk|{word}@sub.example.org|"
            "{first}.x.{last}@Example.Net|{first}(at)example.com|{first} AT example DOT org|"
            "{first}\\_##@example.ca",
            "Send it to {} please|[{}]|mine is\u2014{}|Try {}...|Was it {}?|*{}*",
        ),
        "links": _lists(
            "https://www.example.com/watch?v=##xY&t=#s|tiktok.com/@{first}##|Twitter.com/{first}_##|"
            "imgur.com/a/Zx##q|{first}.example.org|http://example.org:8080/{word}|wa.me/447700900###|"
            "vimeo.com/########|docs.example.com/d/#a#B/edit?usp=sharing|www.{first}##.example",
            "I posted it on {} last night.|[{}]|watch\u2014{}|Try {}...|Have you seen {}?|source: {}",
        ),
        "names": _lists(
            "u/{first}{last}|/u/{word}-##|U/{first}##|u/{first}\\_{last}\\_##|@{first}|"
            "@{first}\\_{last}|@{first}.##|{first}_###N###",
            "I talked to {} last night.|[{}]|credit\u2014{}|Try {}...|Are you {}?|@mods {} is spamming",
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
