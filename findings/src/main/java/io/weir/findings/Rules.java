package io.weir.findings;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import io.weir.findings.Blame.Verdict;
import io.weir.findings.Symptom.Suspect;
import io.weir.spi.Agent.State;
import io.weir.spi.Finding;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.BinaryOperator;
import java.util.function.Predicate;

/**
 * Says what is wrong with a fleet, and whose fault it is. Each link is given its gravest symptom,
 * which needs nothing but that link and the state of its ends. Blame then looks at all that is in
 * view. One cause makes one finding, so each step passes over what a graver one has explained.
 */
public final class Rules {
  /** The largest of a link's transfers may well be this many times their mean. */
  private static final int SIZE_SPREAD = 100;

  final Waits waits;
  final Errors errors;
  final Transports transports;
  final UsualTimes usualTimes;

  private final Fleet fleet;
  private final Thresholds thresholds;
  private final Map<Party, Finding> findings = new LinkedHashMap<>();

  /** The links that stall, fail or are refused. */
  private final Set<ObservedLink> ailing = new HashSet<>();

  /** The links that some finding accounts for. */
  private final Set<ObservedLink> explained = new HashSet<>();

  private Rules(Fleet fleet, Thresholds thresholds) {
    this.fleet = fleet;
    this.thresholds = thresholds;
    this.waits = new Waits(fleet, thresholds);
    this.errors = new Errors(fleet, thresholds);
    this.transports = new Transports(fleet);
    this.usualTimes = new UsualTimes(fleet);
  }

  /** Returns the findings, the gravest first. */
  public static List<Finding> findings(Fleet fleet, Thresholds thresholds) {
    return new Rules(fleet, thresholds).findings();
  }

  private List<Finding> findings() {
    stallsAndErrors();
    List<Finding> all = new ArrayList<>();
    for (ObservedAgent agent : fleet.agents()) {
      var rules = new AgentRules(fleet, thresholds, ailing, agent);
      rules.finding().ifPresent(finding -> add(Party.of(agent), finding));
      rules.gaps().forEach(all::add);
    }
    fleet.agents().stream().filter(it -> it.state() == State.RUNNING).forEach(this::callersTime);
    // The link to a peer that has gone is history.
    blame(
        Symptom.TCP,
        link -> transports.missedBy(link).isPresent() && fleet.farEnd(link).state() != State.ENDED,
        transports::hasBetter);
    blame(Symptom.SLOW, link -> usualTimes.isSlow(link) && !isHeldUp(link), usualTimes::isFaster);
    findings.forEach(
        (culprit, it) ->
            all.add(
                new Finding(
                    it.kind(),
                    it.culprit(),
                    it.evidence() + culprit.oddSettings(fleet),
                    it.advice())));
    Set<Party> troubled = ailing.stream().flatMap(fleet::ends).collect(toSet());
    for (ObservedEndpoint endpoint : fleet.endpoints()) {
      var rules = new EndpointRules(fleet, thresholds, endpoint);
      rules.sight().ifPresent(all::add);
      if (!explainsEngineErrors(endpoint, troubled)) {
        rules.engineErrors().forEach(all::add);
      }
    }
    all.sort(comparing(Finding::kind).thenComparing(Finding::culprit));
    return all;
  }

  private void stallsAndErrors() {
    Map<ObservedLink, Symptom> signs = new LinkedHashMap<>();
    Map<ObservedLink, Symptom> twoEnded = new LinkedHashMap<>();
    for (ObservedLink link : fleet.links()) {
      Symptom symptom = waits.stall(link).or(() -> errors.symptom(link)).orElse(null);
      if (symptom != null && !(symptom == Symptom.FORGOTTEN && mayOnlyBeLarge(link))) {
        (symptom.suspect == Suspect.EITHER ? twoEnded : signs).put(link, symptom);
        if (symptom != Symptom.FORGOTTEN) {
          ailing.add(link);
        }
      }
    }
    add(Blame.of(fleet, twoEnded, (other, link) -> errors.isWell(other)));
    // An end that is already blamed may well be why the other's notifications are lost.
    signs
        .entrySet()
        .removeIf(it -> it.getValue() == Symptom.UNDELIVERED && hasCulpritAtAnEnd(it.getKey()));
    addOneEnded(signs);
  }

  /**
   * On a slow link, a transfer that others have overtaken may only be a larger one. So may one that
   * never shows its progress, unless it has waited far longer than they took.
   */
  private boolean mayOnlyBeLarge(ObservedLink link) {
    return usualTimes.isSlow(link)
        || (link.longestWaiting().filter(it -> it.micros() == it.waitMicros()).isPresent()
            && link.waitMicros < SIZE_SPREAD * link.traffic().meanMicros());
  }

  private void callersTime(ObservedAgent agent) {
    Map<ObservedLink, Symptom> signs = new LinkedHashMap<>();
    long late = 0;
    boolean blocks = false;
    for (ObservedLink link : agent.links()) {
      if (explained.contains(link)) {
        blocks |= waits.stall(link).isPresent();
      } else {
        waits.callersTime(link).ifPresent(it -> signs.put(link, it));
        late += signs.get(link) == Symptom.LATE ? link.traffic().ended() : 0;
      }
    }
    // An agent that blocks on a stuck transfer neglects its others for that reason.
    if (blocks) {
      signs.values().removeIf(Symptom.UNPOLLED::equals);
    }
    // One transfer that was seen late is a pause.
    if (late < 2) {
      signs.values().removeIf(Symptom.LATE::equals);
    }
    addOneEnded(signs);
  }

  /**
   * Blames the links that are worse than their like, unless a graver fault at an end explains it.
   */
  private void blame(
      Symptom symptom,
      Predicate<ObservedLink> hasIt,
      BiPredicate<ObservedLink, ObservedLink> isWellBeside) {
    Map<ObservedLink, Symptom> signs = new LinkedHashMap<>();
    for (ObservedLink link : fleet.links()) {
      if (!explained.contains(link) && hasIt.test(link) && !hasCulpritAtAnEnd(link)) {
        signs.put(link, symptom);
      }
    }
    add(Blame.of(fleet, signs, isWellBeside));
  }

  /**
   * An agent that waits on a sick peer may spin or hold a lock meanwhile, and so be slow with any
   * other. Only a faster link of its own shows that it is not.
   */
  private boolean isHeldUp(ObservedLink link) {
    return fleet.ofSameAgent(link).anyMatch(this::waitsOnASickPeer)
        && fleet.ofSameAgent(link).noneMatch(other -> usualTimes.isFaster(other, link));
  }

  private boolean waitsOnASickPeer(ObservedLink link) {
    return link.open > 0 && (ailing.contains(link) || fleet.farEnd(link).state() == State.STOPPED);
  }

  private boolean hasCulpritAtAnEnd(ObservedLink link) {
    return fleet
        .ends(link)
        .map(findings::get)
        .anyMatch(finding -> finding != null && finding.kind() != Finding.Kind.LEAK);
  }

  private void addOneEnded(Map<ObservedLink, Symptom> signs) {
    Map<Party, Verdict> verdicts = new LinkedHashMap<>();
    signs.forEach(
        (link, symptom) -> {
          Party culprit = symptom.suspect == Suspect.AGENT ? link.nearEnd() : fleet.farEnd(link);
          Verdict verdict = verdicts.computeIfAbsent(culprit, Verdict::new);
          verdict.signs.put(link, symptom);
          verdict.isCertain |= !symptom.couldBeThePeer() || errors.servesOthers(link);
        });
    add(verdicts.values());
  }

  private void add(Collection<Verdict> verdicts) {
    for (Verdict verdict : verdicts) {
      explained.addAll(verdict.signs.keySet());
      explained.addAll(verdict.relayed);
      add(verdict.culprit, new Wording(fleet, this, verdict).finding());
    }
  }

  private void add(Party culprit, Finding finding) {
    findings.merge(culprit, finding, BinaryOperator.minBy(comparing(Finding::kind)));
  }

  /** An engine's own port has no agents, so there any trouble in view may be the cause. */
  private boolean explainsEngineErrors(ObservedEndpoint endpoint, Set<Party> troubled) {
    List<ObservedAgent> agents = endpoint.agents().isEmpty() ? fleet.agents() : endpoint.agents();
    return agents.stream()
        .map(Party::of)
        .anyMatch(it -> troubled.contains(it) || it.state() == State.STOPPED || it.hasDied(fleet));
  }
}
