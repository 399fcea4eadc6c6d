"""Examples put together from parts, so that the same words appear with and without illness."""

import random
import re

ILLNESSES = [
    *["the flu"] * 6,
    *("flu", "swine flu", "the swine flu", "H1N1", "a cold", "a bad cold", "a fever", "covid"),
    *("a sore throat", "a cough", "a stomach bug", "the stomach flu", "a virus", "strep"),
    *("bronchitis", "a sinus infection", "food poisoning", "a chest infection", "pneumonia"),
]
NAMES = ["flu", "flu", "flu", "swine flu", "H1N1", "bird flu", "covid", "influenza"]
OTHERS = [
    *(f"my {kin}" for kin in ("son", "daughter", "mom", "mum", "dad", "sister", "brother", "baby")),
    *(f"my {kin}" for kin in ("wife", "husband", "friend", "boss", "cousin", "niece", "neighbor")),
    *("he", "she", "everyone", "someone at work", "hubby", "the little guy", "our coach", "a kid"),
]
# What the author would write, and what they would write of someone else.
STATES = [
    ("I have {}", "has {}"),
    ("I've got {}", "has got {}"),
    ("got {}", "got {}"),
    ("I caught {}", "caught {}"),
    ("I'm getting {}", "is getting {}"),
    ("I think I'm getting {}", "might be getting {}"),
    ("think I have {}", "thinks it's {}"),
    ("getting over {}", "is getting over {}"),
    ("I'm finally getting over {}", "is finally over {}"),
    ("still recovering from {}", "is recovering from {}"),
    ("I'm sick with {}", "is sick with {}"),
    ("home with {}", "is home with {}"),
    ("in bed with {}", "is in bed with {}"),
    ("I'm down with {}", "is down with {}"),
    ("coming down with {}", "came down with {}"),
    ("I've had {} for days", "has had {} for days"),
    ("feel like I have {}", "looks like it's {}"),
    ("I'm fighting {}", "is fighting {}"),
    ("woke up with {}", "woke up with {}"),
    ("I was diagnosed with {}", "was diagnosed with {}"),
]
NOT_ILL = [
    *("I hope I don't get {}", "I don't want to catch {}", "scared of getting {}"),
    *("I'm worried about getting {}", "afraid of catching {}", "trying to avoid {}"),
    *("I don't have {}", "I've never had {}", "glad I didn't get {}", "what if I get {}"),
    *("hope you don't have {}", "do you have {}?", "you might be getting {}"),
    *("sorry you have {}", "people are getting {}", "they have {}", "don't get {}"),
    *("how to avoid getting {} http://link", "the risk of getting {}", "if you have {} stay home"),
]
TOPICS = [
    *("getting my {} shot", "I got the {} vaccine", "I'm not getting the {} jab", "{} shots today"),
    *("I'm worried about {}", "getting concerned about {}", "so much fear about {}"),
    *("{} is spreading fast http://link", "new {} cases reported http://link", "{} season again"),
    *("tired of hearing about {}", "the {} outbreak is getting worse", "news on {} http://link"),
    *("I'm scared of {}", "more deaths from {}", "is the {} vaccine safe?", "{} is going around"),
]
# Ways to be ill, for the author or someone else, and ways to use the same words and be well.
CONDITIONS = [
    *["sick"] * 5,
    *("so sick", "really sick", "a little sick", "still sick", "sick again", "ill", "unwell"),
    *("getting sick", "home sick", "feeling sick", "feelin sick", "feverish", "coughing", "poorly"),
    *("throwing up", "not feeling well", "sick in bed", "down with fever", "under the weather"),
]
AUTHORS = [
    "I'm ",
    "im ",
    "I am ",
    "",
    "",
    "is ",
    "been ",
    "I've been ",
    "I think I'm ",
    "I'm still ",
]
FIGURES_OF_SPEECH = [
    "I'm sick of {}",
    "so sick of {}",
    "sick and tired of {}",
    "the {} was sick",
    "sick {}!",
]
FIGURES_OF_SPEECH += ["it's so cold", "I'm cold", "so cold today", "cold and {}", "I'm freezing"]
EVERYDAY = [
    *("exam", "meeting", "homework", "weather", "traffic", "essay", "boyfriend", "phone", "job"),
    *("party", "movie", "coffee", "laptop", "haircut", "shift", "song", "game", "car", "school"),
    *("bored", "tired", "hungry", "lazy", "late", "sad", "busy", "sleepy", "lonely", "broke"),
]
SIGNS = re.compile(
    r"(?i)\b(swine flu|stomach bug|food poisoning|under the weather|flu\w*|manflu|h1n1|covid|colds?"
    r"|sick\w*|ill|unwell|poorly|fever\w*|cough\w*|throat|nose|headache|ach(e|es|y|ing)|chills"
    r"|infection|virus|bug|strep|bronchitis|pneumonia|tonsil\w+|sinus\w*|nause\w+|sneez\w+|sniffl\w+"
    r"|(threw|throwing) up|temperature|tamiflu|antibiotics|stomach|sore|symptoms|migraine)\b"
)
OPENINGS = [*[""] * 8, "@user ", "@user ", "ugh ", "oh no ", "well ", "so ", "omg ", "lol "]
ENDINGS = [*[""] * 8, " :(", "!", "...", " lol", " today", " again", " right now", ". not good"]


def compose(count):
    """Pairs of a text and whether its author is ill. A third are."""
    pick = random.Random(0).choice
    for index in range(count):
        own, others = pick(STATES)
        ill = index % 3 == 0
        untrue = [
            f"{pick(OTHERS)} {others}".format(pick(ILLNESSES)),
            pick(NOT_ILL).format(pick(ILLNESSES)),
            pick(TOPICS).format(pick(NAMES)),
            pick(
                [
                    f"{pick(OTHERS)} is {pick(CONDITIONS)}",
                    pick(FIGURES_OF_SPEECH).format(pick(EVERYDAY)),
                ]
            ),
        ]
        true = [own.format(pick(ILLNESSES))] * 2 + [pick(AUTHORS) + pick(CONDITIONS)]
        core = pick(true if ill else untrue)
        yield pick(OPENINGS) + core + pick(ENDINGS), ill


def made_ordinary(posts):
    """Posts with their illness swapped for something else, lest their tone alone seem a sign."""
    pick = random.Random(0).choice
    return [SIGNS.sub(lambda _: pick(EVERYDAY), post) for post in posts if SIGNS.search(post)]
