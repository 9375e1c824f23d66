from .bags import BagOfWordsClassifier as BagOfWordsClassifier
from .bags import ISFCClassifier as ISFCClassifier
from .bags import RSISClassifier as RSISClassifier
from .bags import SimpleMIClassifier as SimpleMIClassifier
from .clustering import FuzzyCMeans as FuzzyCMeans
from .clustering.rasters import segment as segment
from .errors import DataWarning as DataWarning
from .errors import InputError as InputError
from .report import write_report as write_report
from .selection import GridSearchCV as GridSearchCV
from .selection import RandomizedSearchCV as RandomizedSearchCV
from .selection import compare as compare
from .selection import cross_validate as cross_validate
from .selection import tune_threshold as tune_threshold
from .storage import load as load
from .storage import save as save
from .tables.dataset import Dataset as Dataset
from .tables.opening import ingest as ingest
from .tables.opening import open_dataset as open_dataset
from .trees import FNDTClassifier as FNDTClassifier
from .trees import FuzzyTreeClassifier as FuzzyTreeClassifier
from .tsk import HierarchicalTSKClassifier as HierarchicalTSKClassifier
from .tsk import IDTSKClassifier as IDTSKClassifier
from .tsk import TSKClassifier as TSKClassifier
from .tsk import TSKRegressor as TSKRegressor

__version__: str
