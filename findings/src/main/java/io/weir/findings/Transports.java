package io.weir.findings;

import static java.util.Comparator.comparing;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Judges what UCX can use for a link against what it can use for the others. */
final class Transports {
  private static final Pattern BEFORE_DEVICE = Pattern.compile("(?<![\\w/])\\w++(?=/)");
  private static final Set<String> WITHIN_A_PROCESS =
      Set.of("self", "cuda_copy", "gdr_copy", "rocm_copy", "ze_copy");
  private static final Set<String> SHARES_HOST_MEMORY =
      Set.of("sysv", "posix", "cma", "knem", "xpmem");
  private static final Set<String> SHARES_GPU_MEMORY = Set.of("cuda_ipc", "rocm_ipc", "ze_ipc");

  private final Fleet fleet;

  /** What any link has besides TCP, with those that reach other hosts first. */
  private final List<String> inUse;

  Transports(Fleet fleet) {
    this.fleet = fleet;
    inUse =
        fleet.links().stream()
            .filter(link -> !link.isStorage)
            .map(ObservedLink::transports)
            .distinct()
            .flatMap(Transports::names)
            .filter(name -> !name.equals("tcp") && !WITHIN_A_PROCESS.contains(name))
            .distinct()
            .sorted(comparing(Transports::staysWithinAHost))
            .toList();
  }

  /** Returns what others have and this link could, if it has only TCP for its memory. */
  Optional<String> missedBy(ObservedLink link) {
    if (link.isStorage || link.isMany() || !hasOnlyTcp(link)) {
      return Optional.empty();
    }
    boolean apart = !fleet.farEnd(link).host().isEmpty() && !fleet.isLocal(link);
    return betterFor(link).filter(name -> !(apart && staysWithinAHost(name))).findFirst();
  }

  /** Returns a link within a host that has only TCP and does not stand out, since none has more. */
  Optional<ObservedLink> localOverTcpLikeAll() {
    return fleet.links().stream()
        .filter(link -> fleet.isLocal(link) && hasOnlyTcp(link))
        .filter(link -> betterFor(link).findAny().isEmpty())
        .findFirst();
  }

  boolean joinsGpus(ObservedLink link) {
    ObservedAgent peer = fleet.farEnd(link).agent();
    return hasGpuMemory(link.agent()) && peer != null && hasGpuMemory(peer);
  }

  /** Returns whether the first link has more than TCP for the memory that the second moves. */
  boolean hasBetter(ObservedLink other, ObservedLink link) {
    return names(other.transports()).anyMatch(betterFor(link).toList()::contains);
  }

  private boolean hasOnlyTcp(ObservedLink link) {
    return names(link.transports()).anyMatch("tcp"::equals) && !hasBetter(link, link);
  }

  /** UCX lists all that both ends share, whether or not it can carry their kind of memory. */
  private Stream<String> betterFor(ObservedLink link) {
    if (hasGpuMemory(link.agent()) && fleet.farEnd(link).agent() == null) {
      return inUse.stream(); // The peer may have either kind.
    }
    Set<String> useless = joinsGpus(link) ? SHARES_HOST_MEMORY : SHARES_GPU_MEMORY;
    return inUse.stream().filter(name -> !useless.contains(name));
  }

  private static boolean hasGpuMemory(ObservedAgent agent) {
    return agent.settings.containsKey("gpu_memory");
  }

  private static boolean staysWithinAHost(String name) {
    return SHARES_HOST_MEMORY.contains(name) || SHARES_GPU_MEMORY.contains(name);
  }

  private static Stream<String> names(String transports) {
    return BEFORE_DEVICE.matcher(transports).results().map(MatchResult::group);
  }
}
