package io.weir.findings;

import static io.weir.findings.Words.count;
import static io.weir.findings.Words.inBrackets;
import static io.weir.findings.Words.time;

import io.weir.findings.Blame.Verdict;
import io.weir.findings.Failures.Origin;
import io.weir.findings.Symptom.Suspect;
import io.weir.spi.Agent.State;
import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import java.util.Collections;
import java.util.List;

/** Says a verdict: first who and where, then the evidence, and apart from both what to try. */
final class Wording {
  /** What is said of the culprit, the figures that show it, and what to do. */
  private record Sentences(String predicate, String figures, String advice) {}

  private static final String STALLED_CLIENT =
      "It is a client that has stopped reading or sending. Look at its threads, and then at its network.";

  private final Fleet fleet;
  private final Rules rules;
  private final Verdict verdict;
  private final Party culprit;
  private final Symptom symptom;

  // The links that have the gravest symptom. On all of them the culprit is the peer, or the agent.
  private final AilingLinks ailing;
  private final List<ObservedLink> links;
  private final ObservedLink first;
  private final boolean isAgent;

  Wording(Fleet fleet, Rules rules, Verdict verdict) {
    this.fleet = fleet;
    this.rules = rules;
    this.verdict = verdict;
    this.culprit = verdict.culprit;
    symptom = Collections.min(verdict.signs.values());
    List<ObservedLink> all =
        verdict.signs.keySet().stream().filter(it -> verdict.signs.get(it) == symptom).toList();
    List<ObservedLink> inward = all.stream().filter(it -> it.agent() != culprit.agent()).toList();
    isAgent = inward.isEmpty();
    links = isAgent ? all : inward;
    first = links.get(0);
    ailing = new AilingLinks(fleet, symptom, links, isAgent);
  }

  Finding finding() {
    Sentences said = sentences();
    Kind kind = symptom.kind;
    if (symptom == Symptom.SLOW && isAgent && !ailing.isStorage()) {
      kind = isPolledSeldom() ? Kind.SLOW_CALLER : Kind.SLOW_AGENT;
    }
    String evidence = subject() + " " + state(said.predicate()) + said.figures() + witnesses();
    return new Finding(kind, culprit.name(), evidence, advice(said.advice()));
  }

  private Sentences sentences() {
    return switch (symptom) {
      case WAITS, UNANSWERED ->
          new Sentences(
              ailing.either("leaves transfers unfinished", "gets no answer from"),
              symptom == Symptom.WAITS ? ailing.waiting() : ailing.givenUp(),
              first.isClient
                  ? STALLED_CLIENT
                  : "Take it out of rotation. Look at its log and its threads, and then at its network.");
      case FAILS -> failing();
      case NO_HANDSHAKE ->
          new Sentences(
              ailing.either("cannot be connected to", "cannot connect to"),
              ailing.handshakes(),
              "See that both ends have a transport in common (for NIXL: UCX_TLS, UCX_NET_DEVICES) and one version of their engine.");
      case STALE_HANDSHAKE ->
          new Sentences(
              "refuses the metadata of "
                  + ailing.others()
                  + ", since it still holds an earlier one's",
              ailing.handshakes(),
              "Have it forget the peer before it connects anew, or restart it.");
      case LEFT_BROKEN ->
          new Sentences(
              "has not connected anew since its link to " + ailing.others() + " broke",
              " It had %s refused, although that peer %s."
                  .formatted(
                      count(ailing.sum(it -> it.traffic().failed()), "request"),
                      verdict.isCertain ? "serves others" : "runs"),
              "Have it load the peer's metadata again, or restart it. Then find what broke the connection.");
      case REFUSED -> {
        Failures refused = Failures.of(links, Origin.CALLER, Origin.UNKNOWN_PEER);
        yield new Sentences(
            "makes requests that are refused on the spot",
            " That befell %s for %s%s, which never heard of them."
                .formatted(
                    count(refused.count(), "request"),
                    ailing.others(),
                    inBrackets(refused.cause())),
            refused.cause().equals("not_found")
                ? "See that it has loaded the peer's metadata, and that both ends have registered that memory."
                : "Read its log for the arguments, such as block ids past the end of a list.");
      }
      case UNDONE -> {
        Failures unwanted = Failures.of(links, Origin.UNWANTED);
        long undone = unwanted.count() + ailing.sum(it -> it.givenUp);
        yield new Sentences(
            "cancels nearly all its transfers with " + ailing.others() + ", or asks in vain",
            " Only %s of %s completed%s."
                .formatted(ailing.done(), undone + ailing.done(), inBrackets(unwanted.cause())),
            "Look at what it asks for, at its credentials, and at deadlines that are shorter than a transfer.");
      }
      case TURNED_AWAY ->
          new Sentences(
              "has nearly all its calls refused by " + ailing.others(),
              " Of %s, %s completed (not_allowed)."
                  .formatted(
                      count(Failures.of(links, Origin.UNWANTED).count() + ailing.done(), "call"),
                      ailing.done()),
              "Renew its credentials, or give it the permission that it lacks.");
      case THROTTLED ->
          new Sentences(
              "refuses transfers for load",
              " It refused %s%s."
                  .formatted(
                      count(Failures.of(links, Origin.LOAD).count(), "transfer"), ailing.from()),
              "Send it less, spread the load, or raise its limit. It is up.");
      case UNDELIVERED ->
          new Sentences(
              "sends notifications that do not arrive",
              " The engine has accepted %s for %s, which asks for them and gets none."
                  .formatted(
                      ailing.sum(it -> it.now.sum(Metrics.PEER_NOTIFICATIONS_SENT)),
                      ailing.others()),
              "See that the sender makes progress, by a progress thread or by polling, and then check the path.");
      case IN_CALL ->
          new Sentences(
              "has a thread that has not returned from the engine",
              " Its %s for %s has taken %s."
                  .formatted(
                      first.now.label(Metrics.PEER_IN_CALL, Labels.OPERATION).orElse("call"),
                      ailing.others(),
                      time(first.inCallMicros)),
              "Take a dump of its threads (py-spy dump --native).");
      case SLOW_POST ->
          new Sentences(
              "is slow to post its transfers with " + ailing.others(),
              " Posting takes %s of their %s."
                  .formatted(ailing.mean(it -> it.meanPostMicros), ailing.meanTime()),
              "Its blocks are probably small and scattered. Have it move fewer and larger ones.");
      case POLL_DRIVEN ->
          new Sentences(
              "has transfers that advance only when it polls",
              ailing.polls(),
              "Have it poll more often.");
      case UNPOLLED ->
          new Sentences(
              "has not polled %s with %s for %s, so it would not see an end"
                  .formatted(
                      count(ailing.sum(it -> it.open), "open transfer"),
                      ailing.others(),
                      time(ailing.range(rules.waits::neglectMicros).getMin())),
              "",
              "Take a dump of its threads (py-spy dump): its loop is blocked, or it leaked them.");
      case LATE ->
          new Sentences(
              "sees its transfers end up to %s late"
                  .formatted(time(ailing.range(it -> it.traffic().meanPollGapMicros()).getMax())),
              promptness(),
              "Find what it does between polls: long steps, a starved CPU or a held lock.");
      case TCP ->
          new Sentences(
              "%s %s over TCP alone (%s), while other links have %s"
                  .formatted(
                      isAgent ? "reaches" : "is reached from",
                      ailing.others(),
                      Text.printable(first.transports()),
                      rules.transports.missedBy(first).orElseThrow()),
              "",
              "At both ends, compare UCX_TLS, UCX_NET_DEVICES and ucx_info -d with a good node's.");
      case SLOW ->
          new Sentences(
              ailing.either("is slow", "is slow with"),
              " Transfers of %s%s take %s, where %s would be usual.%s"
                  .formatted(
                      Unit.BYTES.format(ailing.weighted(it -> it.traffic().meanBytes())),
                      ailing.from(),
                      ailing.meanTime(),
                      ailing.mean(rules.usualTimes::usualMicros),
                      isAgent && isPolledSeldom() ? ailing.polls() : ""),
              "Compare its load, CPU throttling and NIC counters with those of its fellows.");
      case FORGOTTEN ->
          new Sentences(
              "leaves transfers with " + ailing.others() + " open while later ones complete",
              ailing.forgotten(),
              "See that it ends every transfer that it begins. If it does, search the peer's log for that request.");
    };
  }

  private Sentences failing() {
    long failed = ailing.sum(Errors::failedByPeer);
    String cause = Failures.of(links, Origin.FAR).cause();
    if (cause.isEmpty()) {
      cause = ailing.sum(it -> it.givenUp) > 0 ? "timeout" : "remote_disconnect";
    }
    String figures =
        failed == 0
            ? " In the last minutes at least %s%s failed (%s), and none has gone since."
                .formatted(
                    count(ailing.sum(ObservedLink::failedLately), "transfer"), ailing.from(), cause)
            : " %s of %s%s failed%s."
                .formatted(
                    failed,
                    count(failed + ailing.done(), "transfer"),
                    ailing.from(),
                    inBrackets(cause));
    String advice =
        switch (cause) {
          case "remote_disconnect" ->
              "Check that it is up, and read its log. If it restarted, its users must connect anew.";
          case "timeout" ->
              "It answers too late. Look at its load and its threads, and then at the deadline.";
          case "mismatch" ->
              "What it sends is damaged. Check its storage, and any proxy on the way.";
          default -> "Read its log, and its user's, for the first such error.";
        };
    return new Sentences(
        ailing.either("fails transfers", "fails with"),
        figures,
        first.isClient ? STALLED_CLIENT : advice);
  }

  private boolean isPolledSeldom() {
    return ailing.weighted(ObservedLink::pollIntervalMicros)
        > Math.max(UsualTimes.MIN_SLOWER_MICROS, ailing.weighted(rules.usualTimes::usualMicros));
  }

  /** Says what the same peers take with the agents that poll in time. */
  private String promptness() {
    double micros =
        links.stream()
            .flatMap(fleet::ofSamePeer)
            .filter(it -> it.traffic().done() > 0 && rules.waits.callersTime(it).isEmpty())
            .mapToDouble(it -> it.traffic().meanMicros())
            .average()
            .orElse(0);
    return micros > 0 ? " Its peers answer others in " + time(micros) + "." : "";
  }

  private String subject() {
    if (!isAgent && first.isMany()) {
      return "One of the peers that are counted together as other, past the limit on peers,";
    }
    String storage = "The " + Text.printable(first.backend) + " storage of ";
    return (ailing.isStorage() ? storage : "") + culprit.describe();
  }

  /** The state of a process explains more than any symptom does. */
  private String state(String predicate) {
    if (culprit.state() != State.RUNNING) {
      return culprit.fate(fleet);
    }
    boolean isLost = culprit.agent() != null && !culprit.isInView();
    return predicate + (isLost ? ", and its endpoint no longer answers." : ".");
  }

  /**
   * Says what the links that are well, and those that wait in turn, show of where the fault lies.
   */
  private String witnesses() {
    String relayed =
        verdict.relayed.isEmpty()
            ? ""
            : " In turn, " + agentsOf(verdict.relayed) + " waits on those.";
    if (!verdict.spared.isEmpty()) {
      return " It serves " + agentsOf(verdict.spared) + " well." + relayed;
    }
    String peers = links.size() > 1 ? " Those peers serve" : " That peer serves";
    boolean areWell = isWeighed() && isAgent && links.stream().allMatch(rules.errors::servesOthers);
    return (areWell ? peers + " others well." : "") + relayed;
  }

  private static String agentsOf(List<ObservedLink> links) {
    return AilingLinks.names(links.stream().map(ObservedLink::nearEnd), "agents");
  }

  private String advice(String usual) {
    if (culprit.state() != State.RUNNING) {
      return culprit.remedy();
    }
    if (ailing.isStorage() && symptom.suspect == Suspect.EITHER) {
      return "Check that disk, mount or bucket from this host.";
    }
    if (!isAgent && first.isMany()) {
      return "Weir cannot tell which. Raise peer.limit or collect.peer.limit, so that each has its own name.";
    }
    if (!verdict.spared.isEmpty() && !verdict.isCertain) {
      return "Check the path between it and "
          + ailing.others()
          + ", and both logs: either end may be at fault.";
    }
    String advice = usual;
    if (isWeighed() && isAgent && symptom != Symptom.TCP && symptom != Symptom.NO_HANDSHAKE) {
      advice =
          symptom == Symptom.SLOW && isPolledSeldom()
              ? "Its transfers may advance only when it polls. Give it a progress thread, or have it poll more often."
              : "Check this agent's own host: its load, its NIC, its cable and its switch port.";
    }
    return verdict.isCertain
        ? advice
        : "%s The evidence could fit either end, so rule out %s too: whichever fares as badly with a third party is at fault."
            .formatted(advice, ailing.describeOthers());
  }

  private boolean isWeighed() {
    return symptom.suspect == Suspect.EITHER && !ailing.isStorage();
  }
}
