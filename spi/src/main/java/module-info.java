/** The table of metrics, snapshots, settings and the exporter interfaces. */
module io.weir.spi {
  // Not transitive, or every modular user would need its jar to compile.
  requires static org.jspecify;

  exports io.weir.spi;
}
