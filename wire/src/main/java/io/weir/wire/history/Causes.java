package io.weir.wire.history;

import static java.util.Comparator.comparing;

import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Joins the sightings that have one cause. Each host judged alone, so one saw a worker stop while
 * another saw transfers wait on it, and a third saw its own wait on the second.
 */
final class Causes {
  /** Hosts notice a cause at different times, their clocks differ, and a collector restarts. */
  private static final Duration SLACK = Duration.ofMinutes(1);

  /** One fault may pass through all of these kinds, as when a hung worker is killed. */
  private static final Set<Kind> OUTAGES = EnumSet.range(Kind.STUCK, Kind.MUST_RECONNECT);

  private static final Set<Kind> DELAYS = EnumSet.range(Kind.SLOW_CALLER, Kind.SLOW_AGENT);

  /** Of these, an agent's own host may see one kind where its peers see another. */
  private static final Set<Kind> FELT_BY_PEERS = EnumSet.range(Kind.STUCK, Kind.SLOW_AGENT);

  /** The sightings of one culprit's fault, and those of the faults that followed from it. */
  private static final class Group {
    final List<Sighting> direct = new ArrayList<>();
    final List<Sighting> following = new ArrayList<>();
    @Nullable String home; // The culprit's host, if that is among the witnesses.

    Sighting first() {
      return direct.get(0);
    }

    long witnesses() {
      return direct.stream().map(Sighting::host).distinct().count();
    }

    /** Agents on two hosts may have one name. */
    boolean isOfAnotherHost(Sighting next) {
      return next.local() && home != null && !home.equals(next.host());
    }

    /** The culprit's own host knows its process, and whether that was stopped or has died. */
    Incident incident() {
      Sighting best =
          direct.stream()
              .min(comparing((Sighting it) -> !it.local()).thenComparing(it -> it.finding().kind()))
              .orElseThrow();
      Stream<Sighting> rest =
          Stream.concat(direct.stream(), following.stream())
              .filter(it -> !it.equals(best))
              .sorted(comparing(Sighting::began));
      return new Incident(Stream.concat(Stream.of(best), rest).toList());
    }
  }

  private record Member(Sighting sighting, Group group) {}

  private Causes() {}

  /** Returns the incidents, the earliest first. */
  static List<Incident> join(List<Sighting> sightings) {
    List<Group> groups = byCulprit(sightings);
    // For each agent, the sightings in which its transfers with the culprit were hurt.
    Map<String, List<Member>> complaints = new HashMap<>();
    for (Group group : groups) {
      for (Sighting sighting : group.direct) {
        victims(sighting)
            .forEach(name -> listOf(complaints, name).add(new Member(sighting, group)));
      }
    }
    // Where two ends blame each other, the one with more hosts against it remains.
    groups.sort(comparing(Group::witnesses));
    Map<Group, Group> explainedBy = new HashMap<>();
    for (Group group : groups) {
      for (Member complaint : listOf(complaints, group.first().finding().culprit())) {
        if (follows(group, complaint.sighting())
            && !root(complaint.group(), explainedBy).equals(group)) {
          explainedBy.put(group, complaint.group());
          break;
        }
      }
    }
    groups.stream()
        .filter(explainedBy::containsKey)
        .forEach(group -> root(group, explainedBy).following.addAll(group.direct));
    return groups.stream()
        .filter(group -> !explainedBy.containsKey(group))
        .map(Group::incident)
        .sorted(comparing(Incident::began))
        .toList();
  }

  private static List<Group> byCulprit(List<Sighting> sightings) {
    List<Group> groups = new ArrayList<>();
    Map<String, List<Member>> recent = new HashMap<>();
    for (Sighting next : sightings.stream().sorted(comparing(Sighting::began)).toList()) {
      List<Member> members = listOf(recent, next.finding().culprit());
      members.removeIf(it -> it.sighting().lastSeen().plus(SLACK).isBefore(next.began()));
      Group group =
          members.stream()
              .filter(it -> areAlike(it.sighting(), next) && !it.group().isOfAnotherHost(next))
              .map(Member::group)
              .findFirst()
              .orElseGet(Group::new);
      if (group.direct.isEmpty()) {
        groups.add(group);
      }
      group.direct.add(next);
      group.home = next.local() ? next.host() : group.home;
      members.add(new Member(next, group));
    }
    return groups;
  }

  /** A leak that has stood for days must not swallow the outage that interrupts it. */
  private static boolean areAlike(Sighting one, Sighting other) {
    List<Kind> kinds = List.of(one.finding().kind(), other.finding().kind());
    return kinds.get(0) == kinds.get(1)
        || OUTAGES.containsAll(kinds)
        || DELAYS.containsAll(kinds)
        || (FELT_BY_PEERS.containsAll(kinds)
            && one.local() != other.local()
            && beganTogether(one, other));
  }

  /**
   * Returns whether a culprit that only other hosts blame is explained by its own complaint: it
   * waits on a third party in turn, or blames those that blame it.
   */
  private static boolean follows(Group group, Sighting complaint) {
    Sighting first = group.first();
    if (!beganTogether(first, complaint) || first.finding().kind() != complaint.finding().kind()) {
      return false;
    }
    String accused = complaint.finding().culprit();
    return group.home == null
        && (first.finding().kind() == Kind.STUCK
            || group.direct.stream().flatMap(Causes::victims).anyMatch(accused::equals));
  }

  private static boolean beganTogether(Sighting one, Sighting other) {
    return Duration.between(one.began(), other.began()).abs().compareTo(SLACK) <= 0;
  }

  private static Stream<String> victims(Sighting sighting) {
    return sighting.transfers().stream()
        .filter(it -> it.peer().equals(sighting.finding().culprit()))
        .flatMap(it -> it.agent().get(Labels.AGENT_NAME).stream())
        .distinct();
  }

  private static Group root(Group group, Map<Group, Group> explainedBy) {
    Group root = group;
    while (explainedBy.containsKey(root)) {
      root = explainedBy.get(root);
    }
    return root;
  }

  private static List<Member> listOf(Map<String, List<Member>> byName, String name) {
    return byName.computeIfAbsent(name, unused -> new ArrayList<>());
  }
}
