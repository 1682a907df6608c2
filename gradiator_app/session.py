"""What happens when a browser asks for the dashboard."""

import jinja2
import panel as pn
from panel.viewable import Viewable

from gradiator import Experiment
from gradiator.training import capacity
from gradiator.training.files.archive import FileError
from gradiator.training.files.autosave import recent_runs
from gradiator_app import links, page, process, theme
from gradiator_app.frames import FrameLoop
from gradiator_app.lessons import classroom
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.pacer import Pacer
from gradiator_app.runs.desk import Desk
from gradiator_app.runs.listed import ListedRun, trainer_for
from gradiator_app.runs.registry import registry
from gradiator_app.sharing import access, limits
from gradiator_app.sharing.access import Refusal, Visit
from gradiator_app.sharing.class_links import ClassLinks
from gradiator_app.sharing.follower import Follower
from gradiator_app.sharing.people import OWN_DESK, TEACHER, Person
from gradiator_app.workbench import Workbench


def open_page(lesson: Lesson | None = None, shared: ClassLinks | None = None) -> Viewable:
    """A new tab's dashboard, or the reason why it cannot have one. A first run is the lesson's, if there is one."""
    document = pn.state.curdoc
    if document is None or document.session_context is None:
        raise RuntimeError("The dashboard needs a server. Start it with `gradiator`.")
    visit, pacer = Visit.of(document.session_context.request), Pacer.of(document)  # type: ignore[attr-defined]
    process.silence_false_alarms()
    document.theme = theme.PLOTS
    try:
        person = shared.admit(visit) if shared else access.admit(visit)
        limits.check_tabs(person, [frames.workbench.person for frames in pacer.open_tabs()])
        if person.only_desk:
            dashboard, frames = _shared_page(person, visit, lesson, shared)
        else:
            dashboard, frames = page.build(_owners_workbench(visit, lesson))
    except Refusal as refusal:
        # In the HTML itself, since Bokeh may deny such a visitor the websocket that a pane would arrive by.
        document.template = jinja2.Template("{{ refusal.page() }}")
        document.template_variables["refusal"] = refusal
        return pn.Spacer()
    pacer.add(frames, document)
    return dashboard


# At this machine, each new tab has a desk of its own, which its address leads back to.


def _owners_workbench(visit: Visit, lesson: Lesson | None) -> Workbench:
    secret, link = visit.argument("run"), visit.argument("experiment")
    lesson = None if secret or link else classroom.shipped().get(visit.argument("lesson"), lesson)
    return workbench_for(lesson) if lesson else workbench_at(secret, link)


def first_workbench() -> Workbench:
    return Workbench(trainer_for(Experiment.load()))


def workbench_at(secret: str, link: str) -> Workbench:
    """The runs that an address leads to, or the experiment in it, or else a fresh start and the reason."""
    news = {}
    try:
        if found := registry.find(secret) if secret else None:
            desk, problems = found
            return Workbench(desk, problem="\n".join(problems))
    except FileError as error:
        news["problem"] = str(error)
    workbench = None
    if link:
        try:
            workbench = Workbench(Desk(ListedRun.opening(links.from_link(link))))
        except ValueError as error:
            news["problem"] = f"The link could not be opened, so this is the usual first experiment. {error}"
    workbench = workbench or first_workbench()
    if secret and not news:
        news["note"] = "Nothing is saved under that address, so this is a new run. Open lists the recent ones."
    elif not link:
        workbench.offer = next((each for each in recent_runs(1) if each.path not in registry.holders()), None)
    workbench.param.update(**news)
    registry.keep(workbench.desk)
    return workbench


def workbench_for(lesson: Lesson) -> Workbench:
    desk = Desk(classroom.first_run(lesson))
    desk.progress = classroom.opening(lesson)
    registry.keep(desk)
    return Workbench(desk)


# On a server that several people use, each has one desk, and the address cannot name anyone else's.


def open_class(lesson: Lesson | None) -> None:
    """Get the teacher's desk ready. A lesson that it is on already goes on where it was."""
    capacity.allow(limits.EACH_RUN)
    desk, _ = desk_of(TEACHER, lesson)
    if lesson and desk.progress.get("source") != lesson.source:
        desk.show(desk.runs, False)
        desk.select(classroom.first_run(lesson))
        desk.progress = desk.progress | classroom.opening(lesson)


def desk_of(person: Person, lesson: Lesson | None = None) -> tuple[Desk, list[str]]:
    def make() -> Desk:
        desk = Desk(classroom.first_run(lesson) if lesson else ListedRun.started(Experiment.load()), person=person)
        desk.progress = classroom.opening(lesson) if lesson else {}
        return desk

    return registry.only_desk(person, make)


def _shared_page(
    person: Person, visit: Visit, lesson: Lesson | None, shared: ClassLinks | None
) -> tuple[Viewable, FrameLoop]:
    capacity.allow(limits.EACH_RUN)  # `panel serve` has no other moment at which it is known to have guests
    link, asked_for = visit.argument("experiment"), classroom.shipped().get(visit.argument("lesson"))
    if person.role == "student" and not (link or asked_for or visit.argument("run") == OWN_DESK):
        return page.build_following(Follower(desk_of(TEACHER)[0], person))
    faults = []
    if link:
        try:
            registry.receive(person, ListedRun.opening(links.from_link(link)))
        except ValueError as error:
            faults.append(f"The link could not be opened. {error}")
    desk, problems = desk_of(person, lesson)
    workbench = Workbench(desk, problem="\n".join(faults + problems))
    if shared and person == TEACHER:
        workbench.class_link = shared.for_class
    return page.build(workbench, None if link else asked_for)
