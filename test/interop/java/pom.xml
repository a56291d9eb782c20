<!-- Only resolves a class path: the programs beside it run from source. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>canal-server</groupId>
  <artifactId>interop</artifactId>
  <version>0</version>

  <properties>
    <canal.artifact>canal.client</canal.artifact>
    <canal.version>1.1.8</canal.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>com.alibaba.otter</groupId>
      <artifactId>${canal.artifact}</artifactId>
      <version>${canal.version}</version>
    </dependency>
    <dependency>
      <groupId>com.alibaba.otter</groupId>
      <artifactId>canal.protocol</artifactId>
      <version>${canal.version}</version>
    </dependency>
  </dependencies>
</project>
