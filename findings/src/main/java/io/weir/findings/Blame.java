package io.weir.findings;

import static java.util.Comparator.comparingDouble;

import io.weir.spi.Agent.State;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Decides whose fault some ailing links are, where either end of each could be.
 *
 * <p>The evidence on an end is what its other links show. Each further party that has the same
 * trouble with it counts against it, and a link of its that is well counts for it. With nothing
 * else to go by the peer is the likelier, since peers hang more often than an agent loses its
 * network. The end with more against it is blamed, and with certainty only if the margin is wide.
 * Certain culprits are taken first, and the rest is weighed again without their links, so that one
 * cause explains all that it can and is no evidence against its victims.
 */
final class Blame {
  private static final double PEER_PRIOR = 1.5;

  // A peer that has stopped asking for notifications may hang, or may only be idle.
  private static final double SILENT_PEER = 0.75;

  private static final double EACH_WITNESS = 1;
  private static final double WELL_ELSEWHERE = -3;
  private static final double CERTAIN_MARGIN = 3;

  // Many witnesses may have one cause of their own, as all the ranks of one engine do.
  private static final int MAX_WITNESSES = 2;

  /** The links that one party is blamed for, with their symptoms. */
  static final class Verdict {
    final Party culprit;
    final Map<ObservedLink, Symptom> signs = new LinkedHashMap<>();

    /** The links that wait on a party which itself waits on the culprit. */
    final List<ObservedLink> relayed = new ArrayList<>();

    /** The culprit's links that are well, where it is the peer. Then only a path may be bad. */
    List<ObservedLink> spared = List.of();

    boolean isCertain;

    /** Whether only the culprit's storage is at fault, which explains no trouble with its peers. */
    private boolean isOfStorage;

    Verdict(Party culprit) {
      this.culprit = culprit;
    }
  }

  private final Map<ObservedLink, Symptom> signs;
  private final Set<ObservedLink> open;
  private final Map<Party, Verdict> verdicts = new LinkedHashMap<>();
  private final Fleet fleet;
  private final BiPredicate<ObservedLink, ObservedLink> isWellBeside;

  private Blame(
      Fleet fleet,
      Map<ObservedLink, Symptom> signs,
      BiPredicate<ObservedLink, ObservedLink> isWellBeside) {
    this.fleet = fleet;
    this.signs = signs;
    this.open = new LinkedHashSet<>(signs.keySet());
    this.isWellBeside = isWellBeside;
  }

  /**
   * Returns a verdict for each culprit.
   *
   * @param isWellBeside whether the first link is free of what ails the second
   */
  static Collection<Verdict> of(
      Fleet fleet,
      Map<ObservedLink, Symptom> signs,
      BiPredicate<ObservedLink, ObservedLink> isWellBeside) {
    var blame = new Blame(fleet, signs, isWellBeside);
    List<ObservedLink> relayed = signs.keySet().stream().filter(blame::waitsOnAVictim).toList();
    relayed.forEach(blame.open::remove);
    blame.settle();
    // What leads to no culprit is a circle of waits, in which nobody is only a victim.
    blame.open.addAll(blame.passOn(relayed));
    blame.settle();
    // An agent whose peers were all blamed after it has nothing left to answer for.
    return blame.verdicts.values().stream().filter(it -> !it.signs.isEmpty()).toList();
  }

  private boolean waitsOnAVictim(ObservedLink link) {
    ObservedAgent peer = fleet.farEnd(link).agent();
    return symptom(link).isWait()
        && peer != null
        && !link.isStorage
        && peer.links().stream().anyMatch(own -> open.contains(own) && symptom(own).isWait())
        && well(link, fleet.ofSamePeer(link)).findAny().isEmpty();
  }

  private Symptom symptom(ObservedLink link) {
    return Objects.requireNonNull(signs.get(link));
  }

  /** Adds each link to the verdict that explains its peer's own wait, and returns the rest. */
  private List<ObservedLink> passOn(List<ObservedLink> relayed) {
    Map<Party, Verdict> waitsOn = new HashMap<>();
    for (Verdict verdict : verdicts.values()) {
      verdict.signs.keySet().forEach(it -> waitsOn.putIfAbsent(it.nearEnd(), verdict));
    }
    List<ObservedLink> left = new ArrayList<>(relayed);
    boolean passed = true;
    while (passed) {
      passed = left.removeIf(link -> passOn(link, waitsOn));
    }
    return left;
  }

  private boolean passOn(ObservedLink link, Map<Party, Verdict> waitsOn) {
    Party peer = fleet.farEnd(link);
    Verdict verdict = verdicts.getOrDefault(peer, waitsOn.get(peer));
    if (verdict == null) {
      return false;
    }
    waitsOn.putIfAbsent(link.nearEnd(), verdict);
    return verdict.culprit.equals(peer) ? charge(verdict, link) : verdict.relayed.add(link);
  }

  private boolean charge(Verdict verdict, ObservedLink link) {
    return verdict.signs.put(link, symptom(link)) == null;
  }

  private void settle() {
    record Weighed(ObservedLink link, double margin, double width) {}
    while (!open.isEmpty()) {
      open.removeIf(link -> culpritAmongEnds(link).map(it -> charge(it, link)).orElse(false));
      List<Weighed> widestFirst = new ArrayList<>();
      for (ObservedLink link : open) {
        double margin = margin(link);
        widestFirst.add(new Weighed(link, margin, Math.abs(margin)));
      }
      widestFirst.sort(comparingDouble(it -> -it.width()));
      for (Weighed it : widestFirst) {
        double widest = widestFirst.get(0).width();
        // A certain verdict may remove the evidence for a narrower one.
        if ((widest < CERTAIN_MARGIN || it.width() == widest)
            && culpritAmongEnds(it.link()).isEmpty()) {
          convict(it.link(), it.margin());
        }
      }
    }
  }

  private void convict(ObservedLink link, double margin) {
    var verdict = new Verdict(margin > 0 ? fleet.farEnd(link) : link.nearEnd());
    // One connection can break with both ends well, and then shows no more until it is tried again.
    boolean untried =
        ObservedLink.connection(link.now).equals("broken")
            && symptom(link) == Symptom.FAILS
            && fleet.ofSamePeer(link).filter(open::contains).count() < MAX_WITNESSES;
    verdict.isCertain =
        Double.isInfinite(margin)
            || (Math.abs(margin) >= CERTAIN_MARGIN && !(untried && margin > 0));
    if (margin > 0 && verdict.culprit.state() == State.RUNNING && !link.isStorage) {
      verdict.spared = well(link, fleet.ofSamePeer(link)).toList();
    }
    verdict.isOfStorage = link.isStorage;
    Verdict ofStorage = verdicts.put(verdict.culprit, verdict);
    if (ofStorage != null) {
      verdict.signs.putAll(ofStorage.signs);
      verdict.relayed.addAll(ofStorage.relayed);
    }
  }

  private Optional<Verdict> culpritAmongEnds(ObservedLink link) {
    return Optional.ofNullable(verdicts.get(fleet.farEnd(link)))
        .or(() -> Optional.ofNullable(verdicts.get(link.nearEnd())).filter(it -> !it.isOfStorage));
  }

  /** Returns how much more speaks against the peer than against the agent. */
  private double margin(ObservedLink link) {
    if (link.isStorage || fleet.farEnd(link).state() != State.RUNNING) {
      return Double.POSITIVE_INFINITY;
    }
    double againstPeer = against(link, fleet.ofSamePeer(link).toList(), ObservedLink::nearEnd);
    double againstAgent = against(link, fleet.ofSameAgent(link).toList(), fleet::farEnd);
    ObservedAgent peer = fleet.farEnd(link).agent();
    boolean isSilent = peer != null && peer.hasFallenSilent();
    return PEER_PRIOR + (isSilent ? SILENT_PEER : 0) + againstPeer - againstAgent;
  }

  /** Weighs one end of a link by its other links, at whose other ends the witnesses are. */
  private double against(
      ObservedLink link, List<ObservedLink> others, Function<ObservedLink, Party> witnessOf) {
    // The parties of one host share its network, so over a network they are one witness.
    Function<ObservedLink, Object> voice =
        it ->
            fleet.isLocal(link) || witnessOf.apply(it).host().isEmpty()
                ? witnessOf.apply(it)
                : witnessOf.apply(it).host();
    long witnesses =
        others.stream()
            .filter(open::contains)
            .map(voice)
            .filter(it -> !it.equals(voice.apply(link)))
            .distinct()
            .limit(MAX_WITNESSES)
            .count();
    boolean isWellElsewhere = well(link, others.stream()).findAny().isPresent();
    return EACH_WITNESS * (double) witnesses + (isWellElsewhere ? WELL_ELSEWHERE : 0);
  }

  private Stream<ObservedLink> well(ObservedLink link, Stream<ObservedLink> others) {
    return others.filter(
        other ->
            !open.contains(other)
                && fleet.canSpeakFor(other, link)
                && isWellBeside.test(other, link));
  }
}
