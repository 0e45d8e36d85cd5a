import type { Project } from "ts-morph";

export interface CompileError {
  path: string;
  line: number;
  message: string;
}

/** Creates a strict in-memory project with only the ECMAScript globals. It reads no files and runs no code. */
export async function createProject(files: Map<string, string>): Promise<Project> {
  // Imported lazily: loading the compiler takes longer than generating a small package.
  const { Project, ts } = await import("ts-morph");
  const project = new Project({
    useInMemoryFileSystem: true,
    compilerOptions: {
      strict: true,
      noEmit: true,
      allowImportingTsExtensions: true,
      target: ts.ScriptTarget.ESNext,
      module: ts.ModuleKind.ESNext,
      moduleResolution: ts.ModuleResolutionKind.Bundler,
      moduleDetection: ts.ModuleDetectionKind.Force,
      lib: ["lib.esnext.d.ts"],
      types: [],
    },
  });
  for (const [path, text] of files) project.createSourceFile(path, text);
  return project;
}

export async function getProjectErrors(project: Project, paths: string[]): Promise<CompileError[]> {
  const { ts } = await import("ts-morph");
  const program = project.getProgram();
  return paths.flatMap((path) => {
    const source = project.getSourceFileOrThrow(`/${path}`);
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map(
      (diagnostic) => ({
        path,
        line: diagnostic.getLineNumber() ?? 1,
        message: ts.flattenDiagnosticMessageText(diagnostic.compilerObject.messageText, " "),
      }),
    );
  });
}

export async function findCompileErrors(files: Map<string, string>): Promise<CompileError[]> {
  return getProjectErrors(await createProject(files), [...files.keys()]);
}
