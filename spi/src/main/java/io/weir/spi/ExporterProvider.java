package io.weir.spi;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * A plugin, found by {@link java.util.ServiceLoader}. Providers are instantiated whether or not
 * they are chosen, so leave all loading and connecting to {@link #create}.
 */
public interface ExporterProvider {
  /** The version of this interface. Weir runs plugins built for this version or an older one. */
  int SPI_VERSION = 2;

  /** Returns the name that the {@code exporter} setting chooses, in any letter case. */
  String name();

  /** Returns one sentence for {@code weir exporters}. */
  String description();

  /** Must return {@link #SPI_VERSION}, which the compiler copies into the plugin's own class. */
  int spiVersion();

  /** Returns every setting that the exporter reads, so that they are listed and spell-checked. */
  default List<Setting<?>> settings() {
    return List.of();
  }

  /** Returns why it cannot run on this machine, with the remedy. Must not bind, send or write. */
  default Optional<String> unavailableReason(Settings settings) {
    return Optional.empty();
  }

  /**
   * Starts an exporter, on the thread that will run it. If this throws, the exporter is reported,
   * and left out unless the failure {@link #mayPass}. Throw a {@link SettingException} or an {@link
   * IOException} whose message gives the cause and the remedy.
   */
  Exporter create(ExporterContext context) throws Exception;

  /**
   * Returns whether this failure of {@link #create} may pass by itself, as an outage of the backend
   * does. Weir then calls {@code create} again after a growing pause, and not even {@code strict}
   * makes the failure fatal.
   */
  default boolean mayPass(Exception failure) {
    return !(failure instanceof SettingException)
        && (failure instanceof IOException || failure.getCause() instanceof IOException);
  }

  /** A provider whose {@link #create} waits for no backend, so only the user can mend a failure. */
  interface StartsOffline extends ExporterProvider {
    @Override
    default boolean mayPass(Exception failure) {
      return false;
    }
  }
}
