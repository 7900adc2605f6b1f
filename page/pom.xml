<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.weir</groupId>
    <artifactId>weir-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>weir-page</artifactId>
  <description>The page that the Prometheus endpoint and the command serve. Not API.</description>

  <properties>
    <module.name>io.weir.page</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.weir</groupId>
      <artifactId>weir-findings</artifactId>
    </dependency>
    <dependency>
      <groupId>io.weir</groupId>
      <artifactId>weir-wire</artifactId>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
      <exclusions>
        <exclusion>
          <groupId>com.google.errorprone</groupId>
          <artifactId>error_prone_annotations</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- The plots. bin/fetch-tools gets the types of the same version. -->
    <dependency>
      <groupId>org.webjars.npm</groupId>
      <artifactId>uplot</artifactId>
      <version>1.6.30</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.weir</groupId>
      <artifactId>weir-test-support</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
