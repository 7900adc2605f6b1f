package io.weir.findings;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toMap;

import io.weir.findings.Blame.Verdict;
import io.weir.findings.Symptom.Sign;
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
import java.util.function.BinaryOperator;
import java.util.function.Predicate;

/**
 * Says what is wrong with a fleet, and whose fault it is. Each link is given its gravest symptom,
 * which needs nothing but that link and the state of its ends. Blame then looks at all that is in
 * view. One cause makes one finding, so each step passes over what a graver one has explained.
 */
public final class Rules {
  final Waits waits;
  final Errors errors;
  final Transports transports;
  final UsualTimes usualTimes;

  private final Fleet fleet;
  private final Thresholds thresholds;
  private final Map<Party, Finding> findings = new LinkedHashMap<>();

  // The links that have a symptom, and the agents at either end of those that fail or stall.
  private final Set<ObservedLink> explained = new HashSet<>();
  private final Set<Party> troubled = new HashSet<>();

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
    Map<ObservedLink, Symptom> ailing = stallsAndErrors();
    List<Finding> all = new ArrayList<>();
    for (ObservedAgent agent : fleet.agents()) {
      var rules = new AgentRules(fleet, thresholds, ailing, agent);
      rules.finding().ifPresent(finding -> add(Party.of(agent), finding));
      rules.gaps().forEach(all::add);
    }
    callersTime();
    // The link to a peer that has gone is history.
    blame(
        Symptom.TCP,
        link -> transports.missedBy(link).isPresent() && fleet.farEnd(link).state() != State.ENDED);
    blame(Symptom.SLOW, usualTimes::isSlow);
    findings.forEach(
        (culprit, it) ->
            all.add(
                new Finding(
                    it.kind(),
                    it.culprit(),
                    it.evidence() + culprit.oddSettings(fleet),
                    it.advice())));
    for (ObservedEndpoint endpoint : fleet.endpoints()) {
      var rules = new EndpointRules(fleet, thresholds, endpoint);
      rules.sight().ifPresent(all::add);
      if (!explainsEngineErrors(endpoint)) {
        rules.engineErrors().forEach(all::add);
      }
    }
    all.sort(comparing(Finding::kind).thenComparing(Finding::culprit));
    return all;
  }

  /** Blames the links that stall, fail or are refused, and returns them. */
  private Map<ObservedLink, Symptom> stallsAndErrors() {
    List<Sign> signs = new ArrayList<>();
    for (ObservedLink link : fleet.links()) {
      waits
          .stall(link)
          .or(() -> errors.symptom(link))
          .ifPresent(it -> signs.add(new Sign(it, link)));
    }
    // On a slow link, a transfer that others have overtaken may only be a larger one.
    signs.removeIf(it -> it.symptom() == Symptom.FORGOTTEN && usualTimes.isSlow(it.link()));
    Map<ObservedLink, Symptom> ailing =
        signs.stream()
            .filter(it -> it.symptom() != Symptom.FORGOTTEN)
            .collect(toMap(Sign::link, Sign::symptom));
    List<Sign> twoEnded =
        signs.stream().filter(it -> it.symptom().suspect == Suspect.EITHER).toList();
    add(Blame.of(fleet, twoEnded, (other, link) -> errors.isWell(other)));
    // An end that is already blamed may well be why the other's notifications are lost.
    signs.removeIf(it -> it.symptom() == Symptom.UNDELIVERED && hasCulpritAtAnEnd(it.link()));
    for (Sign sign : signs) {
      if (sign.symptom() != Symptom.FORGOTTEN) {
        troubled.addAll(List.of(sign.link().nearEnd(), fleet.farEnd(sign.link())));
      }
    }
    addOneEnded(signs);
    return ailing;
  }

  private void callersTime() {
    List<Sign> signs = new ArrayList<>();
    for (ObservedAgent agent :
        fleet.agents().stream().filter(it -> it.state() == State.RUNNING).toList()) {
      List<Sign> own = new ArrayList<>();
      for (ObservedLink link : agent.links()) {
        waits
            .callersTime(link)
            .filter(it -> !explained.contains(link))
            .ifPresent(it -> own.add(new Sign(it, link)));
      }
      // An agent that blocks on a stuck transfer neglects its others for that reason.
      boolean blocks =
          agent.links().stream()
              .anyMatch(link -> explained.contains(link) && waits.stall(link).isPresent());
      long late =
          own.stream()
              .filter(it -> it.symptom() == Symptom.LATE)
              .mapToLong(it -> it.link().traffic().ended())
              .sum();
      own.removeIf(it -> it.symptom() == Symptom.UNPOLLED && blocks);
      // One transfer that was seen late is a pause.
      own.removeIf(it -> it.symptom() == Symptom.LATE && late < 2);
      signs.addAll(own);
    }
    addOneEnded(signs);
  }

  /**
   * Blames the links that are worse than their like, unless a graver fault at an end explains it.
   */
  private void blame(Symptom symptom, Predicate<ObservedLink> hasIt) {
    List<Sign> signs =
        fleet.links().stream()
            .filter(
                link -> !explained.contains(link) && !hasCulpritAtAnEnd(link) && hasIt.test(link))
            .map(link -> new Sign(symptom, link))
            .toList();
    add(
        Blame.of(
            fleet,
            signs,
            symptom == Symptom.TCP
                ? (other, link) -> Transports.hasBetter(other)
                : usualTimes::isFaster));
  }

  private boolean hasCulpritAtAnEnd(ObservedLink link) {
    return List.of(link.nearEnd(), fleet.farEnd(link)).stream()
        .map(findings::get)
        .anyMatch(finding -> finding != null && finding.kind() != Finding.Kind.LEAK);
  }

  private void addOneEnded(List<Sign> signs) {
    Map<Party, Verdict> verdicts = new LinkedHashMap<>();
    for (Sign sign : signs) {
      ObservedLink link = sign.link();
      if (sign.symptom().suspect != Suspect.EITHER) {
        Party culprit =
            sign.symptom().suspect == Suspect.AGENT ? link.nearEnd() : fleet.farEnd(link);
        Verdict verdict = verdicts.computeIfAbsent(culprit, Verdict::new);
        verdict.signs.add(sign);
        verdict.isCertain |= !couldBeThePeer(sign) || errors.servesOthers(link);
      }
    }
    add(verdicts.values());
  }

  /**
   * A peer that runs may still hang or have lost its network, which only its other users can show.
   */
  private static boolean couldBeThePeer(Sign sign) {
    return switch (sign.symptom()) {
      case LEFT_BROKEN, UNDELIVERED, UNDONE, IN_CALL -> true;
      default -> false;
    };
  }

  private void add(Collection<Verdict> verdicts) {
    for (Verdict verdict : verdicts) {
      verdict.signs.forEach(sign -> explained.add(sign.link()));
      explained.addAll(verdict.relayed);
      add(verdict.culprit, new Wording(fleet, this, verdict).finding());
    }
  }

  private void add(Party culprit, Finding finding) {
    findings.merge(culprit, finding, BinaryOperator.minBy(comparing(Finding::kind)));
  }

  /** An engine's own port has no agents, so there any trouble in view may be the cause. */
  private boolean explainsEngineErrors(ObservedEndpoint endpoint) {
    List<ObservedAgent> agents = endpoint.agents().isEmpty() ? fleet.agents() : endpoint.agents();
    return agents.stream()
        .map(Party::of)
        .anyMatch(it -> troubled.contains(it) || it.state() == State.STOPPED || it.hasDied(fleet));
  }
}
